/* The enclaves that this process knows, found by id without a lock. */
#ifndef SGXPERF_ENCLAVES_H
#define SGXPERF_ENCLAVES_H

#include "sgx_abi.h"
#include "spool_format.h"

#include <stdbool.h>

#define ENCLAVE_BUCKETS 1024

/* Reused but never freed: a thread may still be reading one while its enclave is destroyed. */
struct enclave {
    struct enclave *next;
    _Atomic bool is_known;
    sgx_enclave_id_t sgx_id;
    uint32_t entry; /* in the catalog; 0 if it could not be written */
    struct stub_table *_Atomic stub_tables;
};

extern INTERNAL struct enclave *_Atomic enclave_buckets[ENCLAVE_BUCKETS];

static inline struct enclave *enclave_find(sgx_enclave_id_t sgx_id)
{
    struct enclave *enclave = enclave_buckets[sgx_id % ENCLAVE_BUCKETS];
    while (USUALLY(enclave) && (RARELY(!enclave->is_known) || RARELY(enclave->sgx_id != sgx_id)))
        enclave = enclave->next;
    return enclave;
}

/* Records a finished attempt to create an enclave. `path` may be empty. */
void enclave_add_created(struct enclave_entry *facts, const char *path);

/* For an ecall to an id whose creation was not seen. NULL if there is no memory. */
struct enclave *enclave_add_unseen(sgx_enclave_id_t sgx_id);

/* Makes an id known and records nothing. */
void enclave_add(sgx_enclave_id_t sgx_id, uint32_t entry);

void enclave_remove(struct enclave *enclave);

#endif
