/* A lock that never leaves the enclave. */
#ifndef STANDIN_SGX_SPINLOCK_H
#define STANDIN_SGX_SPINLOCK_H

#include <stdint.h>

#include "sgx_defs.h"

typedef volatile uint32_t sgx_spinlock_t;
#define SGX_SPINLOCK_INITIALIZER 0

SGX_EXTERNC uint32_t sgx_spin_lock(sgx_spinlock_t *lock);
SGX_EXTERNC uint32_t sgx_spin_unlock(sgx_spinlock_t *lock);

#endif
