/* A server whose requests come in bursts. A pool of workers answers them, and is parked between. */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { WORKERS = 2, BURSTS = 4, PAUSE_US = 5000 };

static sgx_enclave_id_t enclave;
static pthread_barrier_t burst_began, burst_ended;
static uint64_t arrived;
static _Atomic uint64_t taken, checksum;

static int send_bytes(int connection, const void *bytes, size_t size)
{
    return write(connection, bytes, size) == (ssize_t)size ? 0 : -1;
}

int ocall_send_header(int connection, uint32_t length)
{
    return send_bytes(connection, &length, sizeof length);
}

int ocall_send_body(int connection, const uint64_t *body)
{
    return send_bytes(connection, body, 8 * sizeof *body);
}

int ocall_send_tag(int connection, uint64_t tag)
{
    return send_bytes(connection, &tag, sizeof tag);
}

/* The replies go nowhere, so that no client competes with the workers for a core. */
static void *work(void *unused)
{
    int connection = open("/dev/null", O_WRONLY);
    for (int burst = 0; burst < BURSTS; burst++) {
        pthread_barrier_wait(&burst_began);
        uint64_t sum = 0, reply = 0;
        for (uint64_t request; (request = taken++) < arrived; sum += reply)
            CHECK(ecall_answer(enclave, &reply, connection, request));
        checksum += sum;
        pthread_barrier_wait(&burst_ended);
    }
    close(connection);
    return unused;
}

int main(int argc, char **argv)
{
    uint64_t requests = size_argument(argc, argv, "requests", 40000);
    enclave = create_enclave();
    pthread_barrier_init(&burst_began, NULL, WORKERS + 1);
    pthread_barrier_init(&burst_ended, NULL, WORKERS + 1);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, work, NULL) != 0) {
            fprintf(stderr, "cannot start a thread\n");
            return EXIT_FAILURE;
        }
    }

    double start = now_seconds();
    for (int burst = 1; burst <= BURSTS; burst++) {
        usleep(PAUSE_US);
        taken = arrived;
        arrived = requests * burst / BURSTS;
        pthread_barrier_wait(&burst_began);
        pthread_barrier_wait(&burst_ended);
    }
    print_workload_time(start);

    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%" PRIu64 " requests answered, checksum %016" PRIx64 "\n", requests, checksum);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
