/* Threads: many, racing, named, and asleep in the enclave. */
#include "scenario.h"

#include <sys/prctl.h>

#define RACERS 8

static pthread_barrier_t barrier;

static void run_threads(int count, void *(*routine)(void *), void (*meanwhile)(pthread_t *))
{
    pthread_t threads[RACERS];
    for (int i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], NULL, routine, NULL) == 0);
    if (meanwhile)
        meanwhile(threads);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *race(void *unused)
{
    pthread_barrier_wait(&barrier);
    make_usual_calls();
    return unused;
}

SCENARIO(race_to_first_ecall)
{
    enclave = create_enclave();
    pthread_barrier_init(&barrier, NULL, RACERS);
    run_threads(RACERS, race, NULL);
}

static void *race_far(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < number; i++)
        CHECK(ecall_tick(enclave, 1));
    pthread_barrier_wait(&barrier);
    return unused;
}

SCENARIO(threads_then_meet)
{
    enclave = create_enclave();
    meet_test();
    pthread_barrier_init(&barrier, NULL, RACERS);
    run_threads(RACERS, race_far, NULL);
    meet_test();
}

static void *race_to_create(void *unused)
{
    pthread_barrier_wait(&barrier);
    CHECK(ecall_tick(create_enclave(), 2));
    return unused;
}

SCENARIO(race_to_first_enclave)
{
    pthread_barrier_init(&barrier, NULL, RACERS);
    run_threads(RACERS, race_to_create, NULL);
}

static void *call_once(void *unused)
{
    CHECK(ecall_tick(enclave, 2));
    return unused;
}

SCENARIO(short_threads)
{
    enclave = create_enclave();
    for (int i = 0; i < number / 4; i++)
        run_threads(4, call_once, NULL);
}

static void *name_itself(void *unused)
{
    call_once(NULL);
    prctl(PR_SET_NAME, "by <prctl>");
    return unused;
}

static void *stay(void *unused)
{
    call_once(NULL);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void name_and_die(pthread_t *threads)
{
    pthread_barrier_wait(&barrier);
    pthread_setname_np(threads[0], "it's \"named\"");
    raise(SIGKILL);
}

SCENARIO(thread_names)
{
    enclave = create_enclave();
    pthread_barrier_init(&barrier, NULL, 2);
    run_threads(1, name_itself, NULL);
    run_threads(1, stay, name_and_die);
}

static void *await_start(void *unused)
{
    CHECK(ecall_await_start(enclave));
    return unused;
}

static void give_start(pthread_t *threads)
{
    (void)threads;
    for (int has_started = 0; !has_started; usleep(1000))
        CHECK(ecall_start_when_waiting(enclave, &has_started, 3));
}

SCENARIO(broadcast)
{
    enclave = create_enclave();
    run_threads(3, await_start, give_start);
}
