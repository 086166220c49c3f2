/* Metrics-only mode: calls are counted in a shared file of fixed size, and nothing is recorded.
 *
 * There is no session, so every hook leaves its usual path at once and lands here. Nothing runs
 * beside the program, so nothing can fall behind it. */
#ifndef SGXPERF_COUNTERS_H
#define SGXPERF_COUNTERS_H

#include "call_stream.h"

/* Set once, before the first call. */
extern INTERNAL bool is_metrics_only;

void counters_begin_call(struct open_call *call, enum record_type type, uint32_t enclave,
                         uint32_t index);
void counters_end_call(const struct open_call *call, enum record_type type, uint32_t status);

/* The ocall that the thread has just begun is going to sleep on a lock. */
void counters_note_sleep(void);

#endif
