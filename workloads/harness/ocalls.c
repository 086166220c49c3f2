/* The host's side of the ocalls. A connection's other end is a thread of this process. */
#include "ocalls.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "outside.h"

enum { PEER_BUFFER_BYTES = 512 * STREAM_PERIOD, PATIENCE_SECONDS = 30 };

uint64_t ocall_next(uint64_t value)
{
    return value + 1;
}

uint64_t ocall_next_switchless(uint64_t value)
{
    return value + 1;
}

int64_t ocall_send(int connection, const void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(send(connection, data, size, MSG_NOSIGNAL));
}

int64_t ocall_send_switchless(int connection, const void *data, size_t size)
{
    return ocall_send(connection, data, size);
}

int64_t ocall_receive(int connection, void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(recv(connection, data, size, 0));
}

int64_t ocall_receive_switchless(int connection, void *data, size_t size)
{
    return ocall_receive(connection, data, size);
}

static void *echo(void *argument)
{
    int peer = (int)(intptr_t)argument;
    uint8_t buffer[PEER_BUFFER_BYTES];
    int64_t size = 0;
    do
        size = ocall_receive(peer, buffer, sizeof buffer);
    while (size > 0 && ocall_send(peer, buffer, (size_t)size) == size);
    close(peer);
    return NULL;
}

static void *stream(void *argument)
{
    int peer = (int)(intptr_t)argument;
    uint8_t buffer[PEER_BUFFER_BYTES];
    for (size_t i = 0; i < sizeof buffer; i++)
        buffer[i] = (uint8_t)(i % STREAM_PERIOD);
    while (ocall_send(peer, buffer, sizeof buffer) == (int64_t)sizeof buffer) {
    }
    close(peer);
    return NULL;
}

static int checked(int result)
{
    if (result < 0)
        bench_fail("cannot connect over 127.0.0.1: %s", strerror(errno));
    return result;
}

static int bound_socket(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof *address;
    int descriptor = checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    checked(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    checked(bind(descriptor, (struct sockaddr *)address, size));
    checked(getsockname(descriptor, (struct sockaddr *)address, &size));
    return descriptor;
}

int ocall_connect(int echoes)
{
    struct sockaddr_in server, client, caller = {0};
    int listener = bound_socket(&server), connection = bound_socket(&client);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    checked(setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
    checked(setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience));
    checked(listen(listener, 1));
    checked(connect(connection, (struct sockaddr *)&server, sizeof server));
    socklen_t size = sizeof caller;
    int peer = checked(accept(listener, (struct sockaddr *)&caller, &size));
    close(listener);
    if (caller.sin_port != client.sin_port || caller.sin_addr.s_addr != client.sin_addr.s_addr)
        bench_fail("another program connected to the benchmark's port");
    pthread_t thread;
    int error = pthread_create(&thread, NULL, echoes ? echo : stream, (void *)(intptr_t)peer);
    if (error)
        bench_fail("cannot start a thread: %s", strerror(error));
    pthread_detach(thread);
    return connection;
}

void ocall_disconnect(int connection)
{
    close(connection);
}
