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

/* A transaction costs as much as a thousand calls, and adds some pages to the log. So this returns
 * true until there is much to store, or a tenth of a second has passed; a whole second while a
 * reader keeps the log from being emptied. */
bool turn_can_wait(void);
