/* Who the driver's enclaves are. A probe cannot allocate, so the table has a fixed size, and a
 * full bucket forgets the enclave that it has not seen for longest. The caller locks. */
#ifndef SGXPERF_MODULE_ENCLAVES_H
#define SGXPERF_MODULE_ENCLAVES_H

#include "paging_event.h"

#define ENCLAVE_BUCKET_BITS 10
#define ENCLAVES_PER_BUCKET 8

struct enclave_table {
    u64 use_count;
    struct enclave_slot {
        unsigned long key; /* the address of the driver's struct */
        u64 last_use;
        struct paging_enclave enclave;
    } slots[ENCLAVES_PER_BUCKET << ENCLAVE_BUCKET_BITS];
};

/* An enclave older than the probes gets its process from the first `pid` that is not 0. */
struct paging_enclave enclaves_identify(struct enclave_table *table, unsigned long key, u32 pid);

/* Forgets the enclave whose struct begins at `address`, or at most `depth_bytes` before it. */
void enclaves_forget(struct enclave_table *table, unsigned long address, unsigned long depth_bytes);

#endif
