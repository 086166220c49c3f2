/* Substitute ocall tables. A stub carries its own enclave and index, because it can run with no
 * ecall open on its thread: on switchless workers, and on threads made inside the enclave. */
#pragma once

#include "record/enclaves.h"
#include "sgx_abi.h"

/* A table is reused but never unmapped: the runtime may read it just after its enclave's end. */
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

/* The last two repeat what the stub leads to, so that the usual ocall need not read it. `index` is
 * NOT_PLAIN where it must. */
typedef sgx_status_t (*ocall_hook)(void *marshalled, const struct ocall_stub *stub,
                                   const ocall_bridge *bridge, uint32_t index);
#define NOT_PLAIN UINT32_MAX

const struct ocall_table *stub_table_add(struct enclave *enclave,
                                         const struct ocall_table *original, ocall_hook hook);

/* Returns the table to give the runtime in place of `original`; its stubs jump to `hook`. The
 * runtime keeps the first table that it sees, so every racing thread must get the substitute. */
static inline const struct ocall_table *
stub_table_for(struct enclave *enclave, const struct ocall_table *original, ocall_hook hook)
{
    const struct stub_table *table = enclave->ocall_tables;
    while (USUALLY(table) && RARELY(table->original != original))
        table = table->next;
    if (USUALLY(table))
        return table->substitute;
    return original ? stub_table_add(enclave, original, hook) : NULL;
}
