/* Makes this process's file of counters, and clears away those of processes that have ended. */
#ifndef SGXPERF_COUNTER_FILE_H
#define SGXPERF_COUNTER_FILE_H

#include "counter_format.h"

#include <stdbool.h>

/* NULL on failure, which it reports on stderr. A forked child does not inherit the mapping. */
struct counter_file *counter_file_create(void);

/* Claims the memory under a new slot. False if there is none; a store would then raise SIGBUS. */
bool counter_file_claim(struct counter_slot *slot);

#endif
