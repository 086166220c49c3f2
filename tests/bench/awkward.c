/* A module that misbehaves on request, and checks what the harness promises. */
//! [parameters.fault]
//! choices = ["none", "prepare", "run", "clean-up", "crash", "undeclared", "hang"]
#include "bench.h"

#ifdef BENCH_ENCLAVE
enum { IS_INSIDE = 1 };
#else
enum { IS_INSIDE = 0 };
#endif

struct state {
    struct bench_setup setup;
    unsigned runs;
};

/* Only in the enclave, so that the native side's good samples must be thrown away. */
static bool has_fault(const struct state *state, const char *fault)
{
    return IS_INSIDE && bench_is(&state->setup, "fault", fault);
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    if (state->runs || setup->uses_enclave != IS_INSIDE || (uintptr_t)state % 128)
        return "the harness broke a promise";
    state->setup = *setup;
    if (has_fault(state, "undeclared"))
        bench_number(setup, "colour");
    return has_fault(state, "prepare") ? "<b>no</b> \033[31mway" : NULL;
}

static const char *run(struct state *state)
{
    if (has_fault(state, "crash"))
        __builtin_trap();
    for (volatile bool hangs = has_fault(state, "hang"); hangs;) {
    }
    return ++state->runs == 5 && has_fault(state, "run") ? "the fifth is wrong" : NULL;
}

static const char *clean_up(struct state *state)
{
    if (state->runs != 6)
        return "not run twice three times";
    return has_fault(state, "clean-up") ? "the total is wrong" : NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
