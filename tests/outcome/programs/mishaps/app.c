/* Runs that go wrong, and runs that only look so. Those that stay print "ready" and never end. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"
#include "mistakes.h"

#define ROUNDS 200
#define JOBS 15
#define PAUSE_US 5000
#define THREADS_FOR_SLOTS 6

static sgx_enclave_id_t enclave;
static pthread_barrier_t both;
static sem_t step;
static int *volatile nowhere;

static pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, routine, argument) != 0)
        exit(EXIT_FAILURE);
    return thread;
}

static void say_ready(void)
{
    puts("ready");
    (void)fflush(stdout);
}

static void stay(void)
{
    say_ready();
    for (;;)
        pause();
}

static __attribute__((noinline)) void write_entry(int mistake)
{
    if (mistake == ABORTS)
        abort();
    if (mistake == READS_NULL)
        *nowhere = 1;
}

void ocall_report(int mistake)
{
    write_entry(mistake);
    if (mistake == ENTERS_AGAIN)
        ecall_ping(enclave);
    sem_post(&step);
}

void ocall_meet(void)
{
    pthread_barrier_wait(&both);
    usleep(PAUSE_US);
}

void ocall_receive(void)
{
    sem_post(&step);
    for (;;)
        pause();
}

void ocall_counting(void)
{
    sem_post(&step);
}

static void *listen_for_ever(void *unused)
{
    ecall_listen(enclave);
    return unused;
}

static void start_listener(void)
{
    start(listen_for_ever, NULL);
    sem_wait(&step);
}

static void *move(void *is_second)
{
    ecall_move(enclave, is_second != NULL, 1);
    return NULL;
}

static void *update(void *unused)
{
    ecall_update(enclave, 0);
    return unused;
}

static void *work(void *unused)
{
    ecall_work(enclave);
    return unused;
}

static void *take(void *unused)
{
    while (ecall_take(enclave) == SGX_SUCCESS) {
    }
    return unused;
}

/* At the lowest priority, since it only has to be there. */
static void *count(void *holds_lock)
{
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), 19);
    ecall_count(enclave, 1, holds_lock != NULL);
    return NULL;
}

static void *ping_and_stay(void *unused)
{
    ecall_ping(enclave);
    ocall_receive();
    return unused;
}

static void parse(int mistake)
{
    int result = 0;
    ecall_parse(enclave, &result, mistake);
    ecall_ping(enclave);
}

static void leave(int number)
{
    _exit(number);
}

static void carry_on(int number)
{
    (void)number;
}

static void serve(void *(*worker)(void *))
{
    start(worker, NULL);
    start(worker, NULL);
    for (int i = 0; i < JOBS; i++) {
        usleep(PAUSE_US);
        CHECK(ecall_give(enclave));
    }
}

static void print_abort_action(void)
{
    struct sigaction seen = {.sa_flags = SA_RESTART};
    sigaction(SIGABRT, NULL, &seen);
    printf("%d %d ", seen.sa_handler == SIG_DFL, seen.sa_flags);
    printf("%d\n", signal(SIGABRT, SIG_IGN) == SIG_DFL);
}

#define WHEN(name) if (strcmp(scenario, name) == 0)

static void fail(const char *scenario)
{
    static char blob[1 << 20];
    WHEN("enclave_aborts") parse(ABORTS);
    WHEN("enclave_reads_null") parse(READS_NULL);
    WHEN("ocall_aborts") start_listener(), ecall_report(enclave, ABORTS);
    WHEN("host_crashes") start_listener(), write_entry(READS_NULL);
    WHEN("handler_exits")(void) signal(SIGSEGV, leave), ecall_report(enclave, READS_NULL);
    WHEN("handler_survives")(void) signal(SIGFPE, carry_on), (void)raise(SIGFPE);
    WHEN("raises")(void) raise(SIGABRT);
    WHEN("confined") prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), ecall_report(enclave, ABORTS);
    WHEN("asks") print_abort_action();
    WHEN("enters_again") ecall_report(enclave, ENTERS_AGAIN);
    WHEN("large_blob") ecall_store(enclave, blob, sizeof blob);
    WHEN("keeps_slots")
    for (int i = 0; i < THREADS_FOR_SLOTS; i++)
        start(ping_and_stay, NULL), sem_wait(&step);
    WHEN("parks_and_exits") serve(work), sleep(1);
    WHEN("parks_and_destroys") serve(work), sgx_destroy_enclave(enclave), usleep(PAUSE_US);
}

static void hang(const char *scenario)
{
    WHEN("deadlock") start(move, NULL), start(move, &both), stay();
    WHEN("deadlock_in_server")
    {
        start_listener();
        for (int i = 0; i < ROUNDS; i++)
            CHECK(ecall_move(enclave, i % 2, 0));
        start(move, NULL), start(move, &both), stay();
    }
    WHEN("kept_lock")
    {
        for (int i = 1; i <= ROUNDS; i++)
            CHECK(ecall_update(enclave, i == ROUNDS));
        start(update, NULL), stay();
    }
    WHEN("no_signal") say_ready(), pthread_join(start(take, NULL), NULL);
    WHEN("idle_pool") serve(work), stay();
    WHEN("idle_consumers") serve(take), stay();
    WHEN("unused_pool") start(work, NULL), start(work, NULL), stay();
    WHEN("idle_listener") start_listener(), stay();
    WHEN("computes_with_lock") start(count, &both), sem_wait(&step), start(update, NULL), stay();
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    pthread_barrier_init(&both, NULL, 2);
    sem_init(&step, 0, 0);
    enclave = create_enclave();
    for (int i = 0; i < ROUNDS * 50; i++)
        CHECK(ecall_ping(enclave));
    fail(argc > 1 ? argv[1] : "");
    hang(argc > 1 ? argv[1] : "");
}
