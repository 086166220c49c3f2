/* Substitute ocall tables. A stub carries its own enclave and index, because it can run with no
 * ecall open on its thread: on switchless workers, and on threads made inside the enclave. */
#ifndef SGXPERF_OCALL_STUBS_H
#define SGXPERF_OCALL_STUBS_H

#include "enclaves.h"

/* Reused but never unmapped: the runtime may read one just after its enclave was destroyed. */
struct stub_table {
    struct stub_table *next;
    const struct ocall_table *original;
    const struct ocall_table *substitute;
    uint32_t enclave_entry;
    uint32_t entry;
    uint64_t original_hash;
};

struct ocall_stub {
    const struct stub_table *table;
    uint32_t index;
    enum sync_hook teaclave_sync;
};

/* Where every stub jumps to. */
sgx_status_t ocall_hook(void *marshalled, const struct ocall_stub *stub);
sgx_status_t ocall_hook_with_methods(void *marshalled, const struct ocall_stub *stub);

const struct ocall_table *stub_table_add(struct enclave *enclave,
                                         const struct ocall_table *original);

/* The table to give the runtime in place of `original`. The runtime keeps the first one that it
 * sees, so every racing thread must get the substitute. */
static inline const struct ocall_table *stub_table_for(struct enclave *enclave,
                                                       const struct ocall_table *original)
{
    const struct stub_table *table = enclave->stub_tables;
    while (USUALLY(table) && RARELY(table->original != original))
        table = table->next;
    if (USUALLY(table))
        return table->substitute;
    return original ? stub_table_add(enclave, original) : NULL;
}

/* Keeps a destroyed enclave's tables for the next one. Hold the process's lock. */
void stub_tables_release(struct enclave *enclave);

#endif
