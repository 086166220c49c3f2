/* The estimator's one lock. Its holder has every signal blocked and touches no watched page, so a
 * signal handler can take it. */
#ifndef SGXPERF_LOCK_H
#define SGXPERF_LOCK_H

#include <stdint.h>

/* Returns the signal mask, for `lock_leave`. */
uint64_t lock_enter(void);
void lock_leave(uint64_t signal_mask);

/* For a handler, whose signals the kernel has blocked. */
void lock_acquire(void);
void lock_release(void);

#endif
