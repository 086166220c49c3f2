/* What a module is told before it runs. It crosses the boundary, so it holds no pointer. */
#ifndef BENCH_SETUP_H
#define BENCH_SETUP_H

#include <stdint.h>

enum { BENCH_MAX_THREADS = 256, BENCH_MAX_PARAMETERS = 8, BENCH_NAME_SIZE = 64 };

struct bench_parameter {
    char name[BENCH_NAME_SIZE];
    char word[BENCH_NAME_SIZE];
    uint64_t number;
};

struct bench_setup {
    char module[BENCH_NAME_SIZE];
    uint32_t thread; /* from 0; threads are prepared and cleaned up one by one, in order */
    uint32_t threads;
    uint32_t uses_enclave; /* 0 in the native run */
    uint32_t has_aes_ni;   /* found outside: CPUID is illegal in a hardware enclave */
    struct bench_parameter parameters[BENCH_MAX_PARAMETERS];
};

#endif
