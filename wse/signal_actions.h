/* Puts the estimator first for faults, SIGUSR1 and SIGUSR2, whatever is installed later: the
 * runtime would take our faults for crashes. The program still sees, and gets, its own actions. */
#pragma once

/* Hold `watch_lock`. Until then, the interposed functions only pass their calls on. */
void signal_actions_start(void);
void signal_actions_follow_fork(void);

/* A fault with SIGSEGV blocked would kill the process. */
void signal_actions_unblock_faults(void);

/* Returns our function in place of `next`, if `name` is one that sets a handler or a mask. */
void *signal_actions_interpose(const char *name, void *next);
