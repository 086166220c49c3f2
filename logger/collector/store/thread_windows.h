/* The table `thread_windows`, and meta's window_start_ns: what a rolling recording has kept. */
#pragma once

#include "store/table.h"

/* A start of 0 says that the thread's first call is there. */
void thread_window_raise(int64_t thread_id, uint64_t start_ns);

/* Notes that some record until this time is gone. */
void window_raise(uint64_t start_ns);

/* The same for a process or an enclave, whose records may still be in the lanes. */
void window_forget_until(uint64_t time_ns);
