/* A module for `sgxperf bench`. Run it with: sgxperf bench THIS_FILE.c -p size=1K,1M
 *
 * This one source is built natively and into an enclave, so it can use only what an enclave has:
 * memory and string functions, but no system calls. The lines with //! describe it, in TOML.
 */
//! summary = "Add up the bytes of a buffer"
//! bytes = "size"  # what an operation processes, for the throughput
//! heap = "size"   # what a thread allocates
//! parameters.size = { default = ["1K", "64K"], least = 1, most = "256M" }
#include "bench.h"

/* Each thread has its own, zeroed at the start. */
struct state {
    uint8_t *data;
    size_t size;
};

/* Each function returns NULL, or says what went wrong. Only `run` is timed. */
static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->size = bench_number(setup, "size");
    state->data = malloc(state->size);
    if (!state->data)
        return BENCH_NO_MEMORY;
    memset(state->data, 3, state->size);
    return NULL;
}

/* One operation. Checking its result also keeps the compiler from removing the work. */
static const char *run(struct state *state)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < state->size; i++)
        sum += state->data[i];
    return sum == 3 * state->size ? NULL : "the sum is wrong";
}

static const char *clean_up(struct state *state)
{
    free(state->data);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
