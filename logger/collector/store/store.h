/* Turns a spool's records into the rows of its trace.
 *
 * How far each lane was read is committed with the rows, in scratch tables named spool_*. So the
 * store can be closed at any moment, and the next one to open goes on exactly there. */
#pragma once

#include "base/database.h"
#include "spool/spool.h"

/* Returns the trace's database. Check it for failure after this and the next two functions. */
const struct database *store_open(struct spool *spool, const char *trace_path);

/* Stores and commits every record made before now. */
void store_catch_up(void);

/* Stores the rest and marks the trace as finished. Call it when no writer is left. */
void store_finish(void);

void store_close(void);
