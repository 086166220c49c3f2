//! summary = "Read one cache line, whose content says which to read next"
//! bytes = 64
//! heap = "size"
//! past_epc = "size"
//! parameters.order = { choices = ["sequential", "random"] }
//! parameters.size = { default = ["256K", "8M", "64M", "256M"], least = "4K", most = "4096G" }
#include "bench.h"

struct line {
    _Alignas(64) uint64_t number;
    uint64_t next;
};

struct state {
    void *allocation;
    const struct line *lines;
    uint64_t position;
};

/* This generator visits every number up to the mask, so skipping those past the end leaves one
 * cycle through all lines. Unlike a shuffle, it can be written in order, without paging. */
static uint64_t scattered_successor(uint64_t number, uint64_t count)
{
    uint64_t mask = UINT64_MAX >> __builtin_clzll(count - 1);
    do {
        bench_random(&number);
        number &= mask;
    } while (number >= count);
    return number;
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    uint64_t count = bench_number(setup, "size") / sizeof(struct line);
    bool is_random = bench_is(setup, "order", "random");
    state->allocation = malloc((count + 1) * sizeof(struct line));
    if (!state->allocation)
        return BENCH_NO_MEMORY;
    struct line *lines = (void *)(((uintptr_t)state->allocation | (sizeof *lines - 1)) + 1);
    for (uint64_t i = 0; i < count; i++) {
        lines[i].number = i;
        lines[i].next = is_random ? scattered_successor(i, count) : i + 1 < count ? i + 1 : 0;
    }
    state->lines = lines;
    return NULL;
}

static const char *run(struct state *state)
{
    const struct line *line = &state->lines[state->position];
    if (line->number != state->position)
        return "a line does not hold what was written";
    state->position = line->next;
    return NULL;
}

static const char *clean_up(struct state *state)
{
    free(state->allocation);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
