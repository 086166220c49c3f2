/* The logger's part in profiling functions: a tree for each thread, with its ecalls and ocalls. */
#ifndef SGXPERF_METHODS_PART_H
#define SGXPERF_METHODS_PART_H

#include "method_tree.h"

#include <stdbool.h>

/* Once the recording is joined. These three do nothing unless functions were asked for. */
void methods_start(void);
/* Makes the thread's tree before its first call is timed. */
void methods_prepare_thread(void);
void methods_end_process(void);

/* As `next_symbol`, for the two ecall functions; wrapped if functions were asked for. */
void *methods_next_ecall(const char *name);

struct crossing {
    struct method_thread *thread; /* NULL if it is not recorded */
    uint32_t caller;
    uint32_t outer_enclave_entry;
};

struct crossing methods_begin_ocall(uint32_t enclave_entry, uint32_t index);
void methods_end_ocall(struct crossing crossing);

#endif
