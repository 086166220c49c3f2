/* Shares a transaction among the lanes. It stays small, and so does the write-ahead log that must
 * hold it. No lane starves, and the spool's space is freed soon. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These make about 1 MiB of rows. Each further lane may add a few. */
#define RECORDS_PER_TRANSACTION 65536

/* Returns how many records the next lane may store. */
size_t turn_begin(void);
void turn_end(size_t record_count);

/* While a reader holds a moment of the trace, the log cannot be emptied, and every commit adds some
 * pages to it. So this returns true until there is much to store, or a second has passed. */
bool turn_can_wait(void);
