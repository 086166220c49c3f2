/* The loopback connection of the TCP modules. Each system call is one ocall. */
#ifndef BENCH_TCP_H
#define BENCH_TCP_H

#include "ocalls.h"

struct connection {
    int descriptor;
    bool is_switchless;
    size_t size;
    uint8_t *received;
};

static inline const char *tcp_open(struct connection *connection, const struct bench_setup *setup,
                                   bool echoes)
{
    connection->is_switchless = bench_is(setup, "calls", "switchless");
    connection->size = bench_number(setup, "size");
    connection->received = malloc(connection->size);
    if (!connection->received)
        return BENCH_NO_MEMORY;
    return BENCH_OCALL(connect, &connection->descriptor, echoes) ? NULL : "connecting failed";
}

static inline bool tcp_receive_whole(struct connection *connection)
{
    int64_t count = 0;
    for (size_t done = 0; done < connection->size; done += (size_t)count)
        if (!BENCH_EITHER_OCALL(connection->is_switchless, receive, &count, connection->descriptor,
                                connection->received + done, connection->size - done) ||
            count <= 0)
            return false;
    return true;
}

static inline void tcp_close(struct connection *connection)
{
    ocall_disconnect(connection->descriptor);
    free(connection->received);
}

#endif
