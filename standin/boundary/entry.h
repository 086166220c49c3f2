/* How the untrusted runtime enters an enclave, and how the enclave calls back. */
#ifndef STANDIN_ENTRY_H
#define STANDIN_ENTRY_H

#include <stddef.h>

#include "sgx_error.h"

/* Where the loader put things. The thread fields describe the first of several equal slots. */
struct enclave_layout {
    char *base;
    size_t size;
    char *heap;
    size_t heap_size;
    char *stack_bottom;
    char *stack_top;
    char *tcs;
    char *thread_data;
    size_t slot_size;
    size_t slot_count;
};

/* Lives on the host's stack for the length of one ecall. */
struct entry {
    const struct enclave_layout *layout; /* set only to initialise the enclave */
    size_t slot;
    const void *tcs; /* the SDK's runtime keeps it on the stack too, and debuggers find it there */
    unsigned index;
    void *ms;
    /* Runs on the host's stack. It does not return if the enclave is destroyed meanwhile. */
    sgx_status_t (*ocall)(struct entry *entry, unsigned index, void *ms);
};

typedef sgx_status_t entry_function(struct entry *entry);
typedef sgx_status_t bridge_function(void *ms);

struct ocall_table {
    size_t count;
    bridge_function *bridges[];
};

#endif
