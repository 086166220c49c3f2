/* Runs a module's functions. The same code serves natively and in the enclave. */
#ifndef BENCH_SLOTS_H
#define BENCH_SLOTS_H

#include "bench.h"

/* A slot is one thread's instance of the module. The host may hold both sides' instances. */
enum { SLOT_COUNT = 2 * BENCH_MAX_THREADS };

bool slot_prepare(unsigned index, const struct bench_setup *setup);
/* Runs until `*stop` or `limit`, but at least once. Returns the count, or 0 after a failure. */
uint64_t slot_loop(unsigned index, const int *stop, uint64_t limit);
bool slot_clean_up(unsigned index);
const char *slot_error(unsigned index);

#endif
