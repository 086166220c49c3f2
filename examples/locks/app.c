/* Counts an election's ballots on two threads. */
#include <inttypes.h>
#include <pthread.h>

#include "enclave_u.h"
#include "host.h"

enum { THREADS = 2, CANDIDATES = 4 };

struct share {
    uint64_t first_ballot;
    uint64_t ballots;
};

static sgx_enclave_id_t enclave;
static pthread_barrier_t all_started;

static void *count_share(void *argument)
{
    const struct share *share = argument;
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
        shares[i] = (struct share){first, ballots * (i + 1) / THREADS - first};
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
