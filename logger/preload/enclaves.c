#include "enclaves.h"

#include "catalog.h"
#include "ecall_route.h"
#include "estimator.h"
#include "ocall_stubs.h"
#include "process.h"
#include "threads.h"

#include <string.h>

struct enclave *_Atomic enclave_buckets[ENCLAVE_BUCKETS];

static void forget(struct enclave *enclave)
{
    enclave->is_known = false;
    ecall_route_generation++;
    stub_tables_release(enclave);
}

static struct enclave *remember(sgx_enclave_id_t sgx_id, uint32_t entry)
{
    struct enclave *_Atomic *bucket = &enclave_buckets[sgx_id % ENCLAVE_BUCKETS];
    struct enclave *enclave = *bucket;
    while (enclave && enclave->is_known)
        enclave = enclave->next;
    if (!enclave) {
        enclave = process_allocate(sizeof *enclave);
        if (!enclave)
            return NULL;
        enclave->next = *bucket;
        *bucket = enclave;
    }
    enclave->sgx_id = sgx_id;
    enclave->entry = entry;
    enclave->is_known = true;
    return enclave;
}

static uint32_t add_to_catalog(struct enclave_entry *facts, const char *path)
{
    facts->process_entry = process->entry;
    return facts->process_entry
               ? catalog_add(ENTRY_ENCLAVE, facts, sizeof *facts, path, strlen(path))
               : 0;
}

void enclave_add(sgx_enclave_id_t sgx_id, uint32_t entry)
{
    uint64_t signal_mask = process_lock();
    /* A call may have been tried with this id before it was given out. */
    struct enclave *namesake = enclave_find(sgx_id);
    if (namesake)
        forget(namesake);
    remember(sgx_id, entry);
    process_unlock(signal_mask);
}

void enclave_add_created(struct enclave_entry *facts, const char *path)
{
    uint32_t entry = add_to_catalog(facts, path);
    if (facts->status == SGX_SUCCESS)
        enclave_add(facts->sgx_id, entry);
    thread_record_alone(record_of(RECORD_ENCLAVE_CREATED, facts->create_start_ns, entry, 0));
    if (entry && facts->status == SGX_SUCCESS)
        estimator_enclave_created(facts, entry);
}

struct enclave *enclave_add_unseen(sgx_enclave_id_t sgx_id)
{
    process_announce();
    uint64_t signal_mask = process_lock();
    struct enclave *enclave = enclave_find(sgx_id);
    if (!enclave)
        enclave = remember(sgx_id, add_to_catalog(&(struct enclave_entry){.sgx_id = sgx_id}, ""));
    process_unlock(signal_mask);
    return enclave;
}

void enclave_remove(struct enclave *enclave)
{
    uint64_t signal_mask = process_lock();
    forget(enclave);
    process_unlock(signal_mask);
}
