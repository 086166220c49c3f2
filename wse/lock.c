#include "lock.h"

#include "kernel.h"

#include <linux/futex.h>
#include <stdatomic.h>

enum { FREE, HELD, WANTED };

static _Atomic uint32_t state;

void lock_acquire(void)
{
    uint32_t expected = FREE;
    if (atomic_compare_exchange_strong(&state, &expected, HELD))
        return;
    while (atomic_exchange(&state, WANTED) != FREE)
        KERNEL(SYS_futex, &state, FUTEX_WAIT_PRIVATE, WANTED);
}

void lock_release(void)
{
    if (atomic_exchange(&state, FREE) == WANTED)
        KERNEL(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
}

uint64_t lock_enter(void)
{
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    lock_acquire();
    return signal_mask;
}

void lock_leave(uint64_t signal_mask)
{
    lock_release();
    kernel_set_signal_mask(signal_mask);
}
