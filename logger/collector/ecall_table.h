/* Reads the ecall table that sgx_edger8r generated into an enclave file. */
#ifndef SGXPERF_ECALL_TABLE_H
#define SGXPERF_ECALL_TABLE_H

#include "symbols.h"

struct ecall_entry {
    uint64_t bridge_address;
    bool is_private;
    bool is_switchless;
};

/* NULL if it cannot be found. Free it. */
struct ecall_entry *ecall_table_read(const struct symbols *image, size_t *count);

#endif
