//! summary = "An ecall with an [in] or [out] buffer; natively, a memcpy"
//! loop = "outside"
//! bytes = "size"
//! heap = "2 * size"
//! parameters.direction = { choices = ["in", "out"] }
//! parameters.size = { default = [64, "4K", "64K", "1M"], least = 2, most = "1G" }
#include "outside.h"
#include "probes.h"

struct state {
    uint8_t *data, *native_copy;
    size_t size;
    bool goes_in;
    uint8_t value;
};

/* Marks the last byte and every `step`th on one side, and looks for them on the other. */
static const char *copy(struct state *state, size_t step)
{
    uint8_t value = ++state->value, *data = state->data, *native_copy = state->native_copy;
    size_t size = state->size;
    uint64_t sum = 0;
    if (state->goes_in) {
        probe_write(data, size, step, value);
        if (native_copy)
            sum = probe_read(memcpy(native_copy, data, size), size, step);
        else
            BENCH_CHECK(ecall_copy_in(bench_enclave, &sum, data, size, step));
    } else {
        if (native_copy) {
            probe_write(native_copy, size, step, value);
            memcpy(data, native_copy, size);
        } else {
            BENCH_CHECK(ecall_copy_out(bench_enclave, data, size, step, value));
        }
        sum = probe_read(data, size, step);
    }
    return sum == (step == 1 ? size : 2) * value ? NULL : "the copy differs";
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->size = bench_number(setup, "size");
    state->goes_in = bench_is(setup, "direction", "in");
    state->data = malloc(bench_copy_offset(state->size) + state->size);
    if (!state->data)
        return BENCH_NO_MEMORY;
    state->native_copy = setup->uses_enclave ? NULL : state->data + bench_copy_offset(state->size);
    return copy(state, 1);
}

/* Looking at more than both ends would cost as much as the copy. */
static const char *run(struct state *state)
{
    return copy(state, state->size);
}

static const char *clean_up(struct state *state)
{
    free(state->data);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
