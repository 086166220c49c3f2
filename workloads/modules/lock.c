//! summary = "Threads that contend for one SDK mutex; natively, a pthread mutex"
//! threads = 2
//! parameters.steps = { default = [10, 1000], least = 1, most = "1M" }
#include "bench.h"

#ifdef BENCH_ENCLAVE
#include <sgx_thread.h>
static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
#define LOCK sgx_thread_mutex_lock
#define UNLOCK sgx_thread_mutex_unlock
#else
#include <pthread.h>
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#define LOCK pthread_mutex_lock
#define UNLOCK pthread_mutex_unlock
#endif

static volatile uint64_t shared_count;

struct state {
    uint64_t steps, own_count;
    bool is_last;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->steps = bench_number(setup, "steps");
    state->is_last = setup->thread + 1 == setup->threads;
    return NULL;
}

static const char *run(struct state *state)
{
    if (LOCK(&mutex) != 0)
        return "locking failed";
    for (uint64_t step = 0; step < state->steps; step++)
        shared_count++;
    state->own_count += state->steps;
    return UNLOCK(&mutex) == 0 ? NULL : "unlocking failed";
}

static const char *clean_up(struct state *state)
{
    shared_count -= state->own_count;
    return state->is_last && shared_count ? "updates under the lock were lost" : NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
