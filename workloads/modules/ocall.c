//! summary = "An ocall that adds one to a number; natively, a function call"
//! parameters.calls = { choices = ["ordinary", "switchless"] }
#include "ocalls.h"

struct state {
    bool is_switchless;
    uint64_t value;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->is_switchless = bench_is(setup, "calls", "switchless");
    return NULL;
}

static const char *run(struct state *state)
{
    uint64_t result = 0;
    if (!BENCH_EITHER_OCALL(state->is_switchless, next, &result, state->value))
        return "the ocall failed";
    return result == ++state->value ? NULL : "the ocall's result is wrong";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
