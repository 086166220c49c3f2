/* Apart from thread.c, so that an enclave without the sync ocalls can link it. */
#include "sgx_spinlock.h"

uint32_t sgx_spin_lock(sgx_spinlock_t *lock)
{
    while (*lock || __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
        __builtin_ia32_pause();
    return 0;
}

uint32_t sgx_spin_unlock(sgx_spinlock_t *lock)
{
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
    return 0;
}
