//! summary = "Nothing: the harness's own cost"
#include "bench.h"

static const char *prepare(void *state, const struct bench_setup *setup)
{
    (void)setup;
    return bench_nothing(state);
}

BENCH_MODULE(char, prepare, bench_nothing, bench_nothing)
