//! summary = "An ecall that adds one to a number; natively, a function call"
//! loop = "outside"
//! parameters.calls = { choices = ["ordinary", "switchless"] }
#include "outside.h"

struct state {
    sgx_status_t (*call)(sgx_enclave_id_t, uint64_t *, uint64_t);
    uint64_t value;
};

static sgx_status_t call_natively(sgx_enclave_id_t enclave, uint64_t *result, uint64_t value)
{
    (void)enclave;
    *result = value + 1;
    return SGX_SUCCESS;
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->call = bench_is(setup, "calls", "switchless") ? ecall_next_switchless : ecall_next;
    if (!setup->uses_enclave)
        state->call = call_natively;
    return NULL;
}

static const char *run(struct state *state)
{
    uint64_t result = 0;
    bench_check(state->call(bench_enclave, &result, state->value), "the ecall");
    return result == ++state->value ? NULL : "the ecall's result is wrong";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
