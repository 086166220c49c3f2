/* Locks that sleep outside the enclave. The EDL must import sgx_tstdc.edl. */
#ifndef STANDIN_SGX_THREAD_H
#define STANDIN_SGX_THREAD_H

#include <stddef.h>

#include "sgx_spinlock.h"

typedef uintptr_t sgx_thread_t;
#define SGX_THREAD_T_NULL ((sgx_thread_t)0)

typedef struct {
    sgx_spinlock_t guard;
    int recursive;
    size_t depth;
    struct thread_data *owner;
    struct thread_data *waiters;
} sgx_thread_mutex_t;

typedef struct {
    sgx_spinlock_t guard;
    struct thread_data *waiters;
} sgx_thread_cond_t;

/* clang-format off */
#define SGX_THREAD_MUTEX_INITIALIZER {0, 0, 0, NULL, NULL}
#define SGX_THREAD_RECURSIVE_MUTEX_INITIALIZER {0, 1, 0, NULL, NULL}
#define SGX_THREAD_COND_INITIALIZER {0, NULL}
/* clang-format on */

SGX_EXTERNC sgx_thread_t sgx_thread_self(void);

SGX_EXTERNC int sgx_thread_mutex_init(sgx_thread_mutex_t *mutex, const void *unused);
SGX_EXTERNC int sgx_thread_mutex_destroy(sgx_thread_mutex_t *mutex);
SGX_EXTERNC int sgx_thread_mutex_lock(sgx_thread_mutex_t *mutex);
SGX_EXTERNC int sgx_thread_mutex_trylock(sgx_thread_mutex_t *mutex);
SGX_EXTERNC int sgx_thread_mutex_unlock(sgx_thread_mutex_t *mutex);

SGX_EXTERNC int sgx_thread_cond_init(sgx_thread_cond_t *cond, const void *unused);
SGX_EXTERNC int sgx_thread_cond_destroy(sgx_thread_cond_t *cond);
SGX_EXTERNC int sgx_thread_cond_wait(sgx_thread_cond_t *cond, sgx_thread_mutex_t *mutex);
SGX_EXTERNC int sgx_thread_cond_signal(sgx_thread_cond_t *cond);
SGX_EXTERNC int sgx_thread_cond_broadcast(sgx_thread_cond_t *cond);

#endif
