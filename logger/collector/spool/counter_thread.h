/* TEE-Perf's clock for enclaves that may not read the TSC: a thread that does nothing but write a
 * shared word. It writes CLOCK_MONOTONIC, so it needs no later calibration. */
#pragma once

#include "spool_format.h"

/* Starts the thread if a process has asked for it and it is not yet running. */
void counter_thread_start_if_wanted(struct session_header *session);
void counter_thread_stop(void);
