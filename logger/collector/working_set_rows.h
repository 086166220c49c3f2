/* The rows of the working set. Each function is false if its record makes no sense. */
#ifndef SGXPERF_WORKING_SET_ROWS_H
#define SGXPERF_WORKING_SET_ROWS_H

#include "store.h"

bool window_row_add(struct store *store, const struct record *record, uint64_t time_ns);
bool touch_row_add(struct store *store, const struct record *record, uint64_t time_ns);

#endif
