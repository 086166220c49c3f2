/* Ends a recording whose trace was deleted or cut short, so that it holds no space. */
#pragma once

#include "spool/spool.h"

/* Call it before the first check. */
void lost_trace_watch(const struct spool *spool);

/* The store may be open or closed. */
bool lost_trace_is_lost(void);

/* Stops the writers, closes the store, and removes the spool. */
void lost_trace_give_up(struct spool *spool);
