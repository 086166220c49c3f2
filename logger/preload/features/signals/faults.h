/* Notes which thread a fault hit, where the program has no handler that would show it.
 *
 * A handler of ours stands in for the default action, once, and then lets the signal end the
 * process. Whoever asks is told the default, and whoever sets an action replaces ours for good. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Whether a thread raises this signal by its own doing, and dies of it by default. */
bool signal_is_fault(int number);

void faults_watch(void);
void faults_stop_watching(void);

/* Whether this is the handler that stands in for the default action. */
bool faults_is_stand_in(sighandler_t handler);
