/* The collector's work, once it holds a spool's collector lock. */
#pragma once

#include "spool/spool.h"

/* Stores records until the last writer is gone, then finishes the trace. It returns early if
 * another collector waits to take over. */
void collect_until_done(struct spool *spool);

/* Stores what is there now in the trace at `trace_path`, and finishes it if no writer is left.
 * Hold the gate, unless the spool is read-only. Returns an exit status; on failure the session
 * holds the error. */
int collect_once(struct spool *spool, const char *trace_path);
