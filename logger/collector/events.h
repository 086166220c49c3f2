/* Turns each record into rows. */
#ifndef SGXPERF_EVENTS_H
#define SGXPERF_EVENTS_H

#include "store.h"

void events_store(struct store *store, struct lane_reader *lane, const struct record *record);

/* Names wait until all lanes have had their turn: a thread may be named in its creator's lane. */
void events_store_thread_names(struct store *store);

#endif
