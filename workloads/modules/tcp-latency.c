//! summary = "A round trip over loopback TCP, with an exit per system call or exitless"
//! heap = "2 * size"
//! parameters.calls = { choices = ["ordinary", "switchless"] }
//! parameters.size = { default = [64, "4K"], least = 1, most = "32K" }
#include "tcp.h"

struct state {
    struct connection connection;
    uint8_t *message;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    size_t size = bench_number(setup, "size");
    state->message = malloc(size);
    if (!state->message)
        return BENCH_NO_MEMORY;
    bench_fill(state->message, size);
    return tcp_open(&state->connection, setup, true);
}

static const char *run(struct state *state)
{
    struct connection *connection = &state->connection;
    int64_t count = 0;
    state->message[0]++;
    if (!BENCH_EITHER_OCALL(connection->is_switchless, send, &count, connection->descriptor,
                            state->message, connection->size) ||
        count != (int64_t)connection->size || !tcp_receive_whole(connection))
        return "sending or receiving failed";
    bool is_right = bench_equal(connection->received, state->message, connection->size);
    return is_right ? NULL : "the echo differs";
}

static const char *clean_up(struct state *state)
{
    tcp_close(&state->connection);
    free(state->message);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
