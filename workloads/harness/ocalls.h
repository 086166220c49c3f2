/* The host's services to a module: ocalls in the enclave, and plain calls natively. */
#ifndef BENCH_OCALLS_H
#define BENCH_OCALLS_H

#include "bench.h"

/* Gives `*result` the value of ocall_NAME, or of its switchless twin. False if the call failed. */
#ifdef BENCH_ENCLAVE
#include "enclave_t.h"
#define BENCH_OCALL(name, result, ...) (ocall_##name(result, __VA_ARGS__) == SGX_SUCCESS)
#else
#include "enclave_u.h"
#define BENCH_OCALL(name, result, ...) (*(result) = ocall_##name(__VA_ARGS__), true)
#endif
#define BENCH_EITHER_OCALL(is_switchless, name, ...)                                               \
    ((is_switchless) ? BENCH_OCALL(name##_switchless, __VA_ARGS__) : BENCH_OCALL(name, __VA_ARGS__))

/* A peer that does not echo sends without end. Its byte number n is n % STREAM_PERIOD. */
enum { STREAM_PERIOD = 251 };

#endif
