/* The live enclaves of this process, and their thread slots. */
#ifndef STANDIN_UNTRUSTED_ENCLAVE_H
#define STANDIN_UNTRUSTED_ENCLAVE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "loader.h"
#include "switchless_interface.h"

#define EXPORT __attribute__((visibility("default")))

struct slot {
    pid_t owner;
    atomic_uint open_ecalls;
    atomic_int event; /* wake-ups not yet consumed; -1 while its thread sleeps */
};

struct enclave {
    struct enclave *next;
    sgx_enclave_id_t id;
    struct image image;
    atomic_uint references;
    /* Threads hold it shared while they are inside, and let go during ocalls. Destroy waits for it.
     */
    pthread_rwlock_t inside;
    bool destroyed;
    const struct ocall_table *_Atomic ocall_table;
    void *_Atomic switchless;
    atomic_bool switchless_started;
    struct slot slots[];
};

extern struct switchless_interface switchless_interface;

/* Registering gives the enclave its id. The registry holds one reference until it is removed. */
void registry_add(struct enclave *enclave);
void registry_remove(struct enclave *enclave);

/* Both lookups return a reference to release, or NULL. */
struct enclave *enclave_by_id(sgx_enclave_id_t id);
struct enclave *enclave_by_tcs(const void *tcs, struct slot **slot);
void enclave_release(struct enclave *enclave);

bool enclave_is_inherited(const struct enclave *enclave);

/* Counts one more open ecall on the slot, for the caller to take off. NULL when all are taken. */
struct slot *slot_acquire(struct enclave *enclave);
void slot_wake(struct slot *slot);

#endif
