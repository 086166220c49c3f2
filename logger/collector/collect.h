/* The collector's work, once it holds a spool's collector lock. */
#ifndef SGXPERF_COLLECT_H
#define SGXPERF_COLLECT_H

#include "spool.h"

/* Follows the session until its last writer is gone, then finishes the trace; or until a successor
 * waits. */
void collect_until_done(struct spool *spool);

/* Stores what is there now in the trace at `trace_path`, and finishes it if no writer is left.
 * Hold the gate, unless the spool is read-only. On failure the session holds the error. */
bool collect_once(struct spool *spool, const char *trace_path);

#endif
