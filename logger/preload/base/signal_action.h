/* Signal handlers, set behind the back of libc and of whoever interposes on it. */
#pragma once

#include "kernel.h"

/* The kernel's struct sigaction, which differs from libc's. */
struct signal_action {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Either pointer may be NULL. */
bool signal_action_exchange(int number, const struct signal_action *action,
                            struct signal_action *earlier);

/* The handler runs with every signal blocked, on the thread's signal stack if it has one. */
bool signal_action_set(int number, sighandler_t handler);
bool signal_action_set_with_context(int number, void (*handler)(int, siginfo_t *, void *));

/* Call it in the signal's handler. The signal is blocked until that returns, and then ends the
 * process by its default action, so a core dump shows the fault's own registers. */
void signal_die_of(int number, siginfo_t *information);
