//! summary = "Receive a block over loopback TCP, with an exit per system call or exitless"
//! bytes = "size"
//! heap = "size"
//! parameters.calls = { choices = ["ordinary", "switchless"] }
//! parameters.size = { default = ["1K", "64K"], least = 1, most = "256K" }
#include "tcp.h"

struct state {
    struct connection connection;
    uint64_t block_start, next_start;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    return tcp_open(&state->connection, setup, false);
}

static bool is_right_at(const struct state *state, size_t index)
{
    return state->connection.received[index] == (state->block_start + index) % STREAM_PERIOD;
}

/* A lost or repeated byte shows at a block's ends. */
static const char *run(struct state *state)
{
    if (!tcp_receive_whole(&state->connection))
        return "receiving failed";
    state->block_start = state->next_start;
    state->next_start += state->connection.size;
    bool is_right = is_right_at(state, 0) && is_right_at(state, state->connection.size - 1);
    return is_right ? NULL : "the stream is out of step";
}

static const char *clean_up(struct state *state)
{
    bool is_right = true;
    for (size_t i = 0; i < state->connection.size; i++)
        is_right &= is_right_at(state, i);
    tcp_close(&state->connection);
    return is_right ? NULL : "the last block differs from what was sent";
}

BENCH_MODULE(struct state, prepare, run, clean_up)
