/* Turns a spool's records into the rows of its trace.
 *
 * How far each lane was read is committed with the rows, in scratch tables named spool_*. So the
 * store can be closed at any moment, and the next one to open goes on exactly there. */
#pragma once

#include "store/lanes.h"

/* Returns the trace's database. Check it for failure after this and the next two functions. */
const struct database *store_open(struct spool *spool, const char *trace_path);

/* Stores and commits some records. Returns false once all those before `until_ns` are stored. */
bool store_take_turn(uint64_t until_ns);

/* Stores and commits every record made before now. */
void store_catch_up(void);

/* Hands an event to its table. */
void store_event(struct lane *lane, struct event *event);

/* Stores the rest and marks the trace as finished. Call it when no writer is left. */
void store_finish(void);

void store_close(void);
