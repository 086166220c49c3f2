#include "lock.h"

#include "memory.h"

#include <linux/futex.h>
#include <stdatomic.h>

enum { FREE, HELD, WANTED };

struct lock *_Atomic process_lock;

bool process_lock_create(void)
{
    struct lock *none = NULL;
    if (!process_lock)
        atomic_compare_exchange_strong(&process_lock, &none, fork_wiped_allocate(sizeof *none));
    return process_lock;
}

void lock_acquire(struct lock *lock)
{
    uint32_t expected = FREE;
    if (atomic_compare_exchange_strong(&lock->state, &expected, HELD))
        return;
    while (atomic_exchange(&lock->state, WANTED) != FREE)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, WANTED);
}

void lock_release(struct lock *lock)
{
    if (atomic_exchange(&lock->state, FREE) == WANTED)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

uint64_t lock_enter(struct lock *lock)
{
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    lock_acquire(lock);
    return signal_mask;
}

void lock_leave(struct lock *lock, uint64_t signal_mask)
{
    lock_release(lock);
    kernel_set_signal_mask(signal_mask);
}
