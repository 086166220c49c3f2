/* Puts the estimator first for faults, SIGUSR1 and SIGUSR2, whatever is installed later: the
 * runtime would take our faults for crashes. The program still sees, and gets, its own actions. */
#ifndef SGXPERF_SIGNAL_ACTIONS_H
#define SGXPERF_SIGNAL_ACTIONS_H

#include <signal.h>

/* Hold the lock. Until then, the functions below only pass their calls on. */
void signal_actions_start(void);
void signal_actions_follow_fork(void);

/* A fault with SIGSEGV blocked would kill the process. */
void signal_actions_unblock_faults(void);

extern void *_Atomic hidden_sigaction;
extern void *_Atomic hidden_signal;
extern void *_Atomic hidden_sysv_signal;
extern void *_Atomic hidden_sigset;

int watched_sigaction(int number, const struct sigaction *action, struct sigaction *earlier);
sighandler_t watched_signal(int number, sighandler_t handler);
sighandler_t watched_sysv_signal(int number, sighandler_t handler);
sighandler_t watched_sigset(int number, sighandler_t handler);

#endif
