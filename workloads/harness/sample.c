/* An enclave has no clock. So the main thread sleeps and then raises a flag, each worker finishes
 * its operation, and the time is read around the one ecall that held the whole loop. */
#include "sample.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "outside.h"
#include "slots.h"

enum { MAX_PHASES = 8, NS_PER_SECOND = 1000000000 };

struct run {
    _Alignas(128) int end_warm_up;
    int end_measuring;
    _Alignas(128) pthread_barrier_t together;
    const struct side *side;
    const struct method *method;
};

struct worker {
    _Alignas(128) struct run *run;
    pthread_t handle;
    unsigned thread;
    uint64_t count, start_ns, end_ns, cpu_ns;
    long sleeps;
    uint64_t phase_start_ns, phase_ns[MAX_PHASES];
    const char *phase_names[MAX_PHASES];
};

static _Thread_local struct worker *this_worker;

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static long sleeps_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void sleep_ns(uint64_t duration_ns)
{
    struct timespec left = {(time_t)(duration_ns / NS_PER_SECOND),
                            (long)(duration_ns % NS_PER_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void bench_end_phase(unsigned number, const char *name)
{
    if (!this_worker || number >= MAX_PHASES)
        bench_fail("a phase must end within `run`, and have a number under %d", MAX_PHASES);
    uint64_t now_ns = read_ns(CLOCK_MONOTONIC);
    this_worker->phase_names[number] = name;
    this_worker->phase_ns[number] += now_ns - this_worker->phase_start_ns;
    this_worker->phase_start_ns = now_ns;
}

static unsigned host_slot(const struct side *side, unsigned thread)
{
    return thread + (side->uses_enclave ? BENCH_MAX_THREADS : 0);
}

static void require(bool succeeded, const struct side *side, unsigned thread, const char *step)
{
    if (succeeded)
        return;
    char text[256] = "";
    if (side->way == RUNS_ON_HOST)
        strncpy(text, slot_error(host_slot(side, thread)), sizeof text - 1);
    else
        BENCH_CHECK(ecall_error(bench_enclave, thread, text, sizeof text));
    bench_fail("%s %s: %s", side->name, step, text);
}

void side_prepare(const struct side *side, struct bench_setup setup)
{
    setup.uses_enclave = side->uses_enclave;
    for (setup.thread = 0; setup.thread < setup.threads; setup.thread++) {
        int succeeded = 0;
        if (side->way == RUNS_ON_HOST)
            succeeded = slot_prepare(host_slot(side, setup.thread), &setup);
        else
            BENCH_CHECK(ecall_prepare(bench_enclave, &succeeded, &setup));
        require(succeeded, side, setup.thread, "prepare");
    }
}

void side_clean_up(const struct side *side, unsigned threads)
{
    for (unsigned thread = 0; thread < threads; thread++) {
        int succeeded = 0;
        if (side->way == RUNS_ON_HOST)
            succeeded = slot_clean_up(host_slot(side, thread));
        else
            BENCH_CHECK(ecall_clean_up(bench_enclave, &succeeded, thread));
        require(succeeded, side, thread, "clean-up");
    }
}

static uint64_t loop(const struct side *side, unsigned thread, const int *stop, uint64_t limit)
{
    uint64_t count = 0;
    int succeeded = 1;
    if (side->way == RUNS_ON_HOST)
        count = slot_loop(host_slot(side, thread), stop, limit);
    else if (side->way == LOOPS_INSIDE)
        BENCH_CHECK(ecall_loop(bench_enclave, &count, thread, stop, limit));
    else
        do
            BENCH_CHECK(ecall_run_once(bench_enclave, &succeeded, thread));
        while (++count < limit && succeeded && !__atomic_load_n(stop, __ATOMIC_RELAXED));
    require(count && succeeded, side, thread, "run");
    return count;
}

static void *work(void *argument)
{
    struct worker *worker = this_worker = argument;
    struct run *run = worker->run;
    pthread_barrier_wait(&run->together);
    if (run->method->warm_up_ns)
        loop(run->side, worker->thread, &run->end_warm_up, UINT64_MAX);
    memset(worker->phase_ns, 0, sizeof worker->phase_ns);
    pthread_barrier_wait(&run->together);

    long earlier_sleeps = sleeps_so_far();
    uint64_t cpu_start_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
    worker->start_ns = worker->phase_start_ns = read_ns(CLOCK_MONOTONIC);
    worker->count =
        loop(run->side, worker->thread, &run->end_measuring, run->method->iterations ?: UINT64_MAX);
    worker->end_ns = read_ns(CLOCK_MONOTONIC);
    worker->cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns;
    worker->sleeps = sleeps_so_far() - earlier_sleeps;
    return NULL;
}

static void print_sample(const struct side *side, const struct worker *workers, unsigned threads)
{
    uint64_t start_ns = UINT64_MAX, end_ns = 0, cpu_ns = 0;
    long sleeps = 0;
    for (const struct worker *each = workers; each < workers + threads; each++) {
        start_ns = each->start_ns < start_ns ? each->start_ns : start_ns;
        end_ns = each->end_ns > end_ns ? each->end_ns : end_ns;
        cpu_ns += each->cpu_ns;
        sleeps += each->sleeps;
    }
    for (size_t phase = 0; phase < MAX_PHASES && workers->phase_names[phase]; phase++) {
        uint64_t total_ns = 0;
        for (unsigned thread = 0; thread < threads; thread++)
            total_ns += workers[thread].phase_ns[phase];
        bench_report("phase %s %" PRIu64 "\n", workers->phase_names[phase], total_ns);
    }
    for (unsigned thread = 0; thread < threads; thread++)
        bench_report("count %" PRIu64 "\n", workers[thread].count);
    bench_report("sample %s %" PRIu64 " %" PRIu64 " %ld\n", side->name, end_ns - start_ns, cpu_ns,
                 sleeps);
}

void side_sample(const struct side *side, const struct method *method)
{
    struct run run = {.side = side, .method = method};
    struct worker workers[BENCH_MAX_THREADS];
    workers[0] = (struct worker){0};
    pthread_barrier_init(&run.together, NULL, method->threads + 1);
    for (unsigned thread = 0; thread < method->threads; thread++) {
        workers[thread] = (struct worker){.run = &run, .thread = thread};
        int error = pthread_create(&workers[thread].handle, NULL, work, &workers[thread]);
        if (error)
            bench_fail("cannot start a thread: %s", strerror(error));
    }
    pthread_barrier_wait(&run.together);
    sleep_ns(method->warm_up_ns);
    __atomic_store_n(&run.end_warm_up, 1, __ATOMIC_RELAXED);
    pthread_barrier_wait(&run.together);
    if (!method->iterations) {
        sleep_ns(method->duration_ns);
        __atomic_store_n(&run.end_measuring, 1, __ATOMIC_RELAXED);
    }
    for (unsigned thread = 0; thread < method->threads; thread++)
        pthread_join(workers[thread].handle, NULL);
    pthread_barrier_destroy(&run.together);
    print_sample(side, workers, method->threads);
}
