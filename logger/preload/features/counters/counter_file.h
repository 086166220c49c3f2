/* Makes this process's file of counters, and clears away those of processes that have ended. */
#pragma once

#include "counter_format.h"

#include <stdbool.h>

/* Returns the address of the mapped file, or -errno. */
long counter_file_create(void);

/* Claims the memory under a new slot. If that fails, a store would raise SIGBUS. */
bool counter_file_claim(struct counter_slot *slot);
