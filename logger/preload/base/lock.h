/* Locks for rare work. A holder has every signal blocked, so a handler can take one too. */
#pragma once

#include "kernel.h"

struct lock {
    _Atomic uint32_t state;
};

/* Returns the signal mask, for `lock_leave`. */
uint64_t lock_enter(struct lock *lock);
void lock_leave(struct lock *lock, uint64_t signal_mask);

/* These are for a caller whose signals are blocked already. */
void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* The process's lock guards all that the logger shares. A forked child finds it free. */
extern struct lock *_Atomic process_lock;

/* Any thread may call it, before it first uses that lock. Returns false if there is no memory. */
bool process_lock_create(void);
