/* Counts an election's ballots on two threads. */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>

#include "enclave_u.h"
#include "host.h"

enum { THREADS = 2, CANDIDATES = 4 };

struct share {
    unsigned thread;
    uint64_t first_ballot;
    uint64_t ballots;
};

static sgx_enclave_id_t enclave;
static pthread_barrier_t all_started;

/* Left alone, the scheduler often runs both threads on one core, where they never contend. */
static void pin_to_own_core(unsigned thread)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && thread-- == 0) {
            CPU_ZERO(&cores);
            CPU_SET(core, &cores);
            sched_setaffinity(0, sizeof cores, &cores);
            return;
        }
    }
}

static void *count_share(void *argument)
{
    const struct share *share = argument;
    pin_to_own_core(share->thread);
    pthread_barrier_wait(&all_started);
    CHECK(ecall_count_votes(enclave, share->first_ballot, share->ballots));
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t ballots = size_argument(argc, argv, "ballots", 60000);
    enclave = create_enclave();
    pthread_barrier_init(&all_started, NULL, THREADS);

    double start = now_seconds();
    pthread_t threads[THREADS];
    struct share shares[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        uint64_t first = ballots * i / THREADS;
        shares[i] = (struct share){i, first, ballots * (i + 1) / THREADS - first};
        if (pthread_create(&threads[i], NULL, count_share, &shares[i]) != 0) {
            fprintf(stderr, "cannot start a thread\n");
            return EXIT_FAILURE;
        }
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    uint64_t votes[CANDIDATES];
    CHECK(ecall_read_tally(enclave, votes));
    print_workload_time(start);

    for (int candidate = 0; candidate < CANDIDATES; candidate++)
        printf("candidate %d: %" PRIu64 "\n", candidate, votes[candidate]);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
