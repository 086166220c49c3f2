/* Timing in short batches, of which a low percentile is steady on a noisy machine. */
#ifndef LOOPS_BATCHES_H
#define LOOPS_BATCHES_H

#include "enclave_u.h"
#include "host.h"

#define SHORT_BATCH 100
#define LOW_PERCENTILE 10

typedef sgx_status_t (*loop_ecall)(sgx_enclave_id_t);

static inline loop_ecall ecall_named(const char *loop)
{
    return strcmp(loop, "ecall") == 0   ? ecall_empty
           : strcmp(loop, "ocall") == 0 ? ecall_with_ocall
           : strcmp(loop, "long") == 0  ? ecall_long
                                        : NULL;
}

static inline double batch_ns_per_ecall(loop_ecall ecall, sgx_enclave_id_t enclave, size_t count)
{
    double start_seconds = now_seconds();
    for (size_t i = 0; i < count; i++)
        CHECK(ecall(enclave));
    return (now_seconds() - start_seconds) * 1e9 / (double)count;
}

static inline int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static inline double low_percentile(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count * LOW_PERCENTILE / 100];
}

#endif
