/* app LOG: makes calls until its input ends, on steady threads, on threads that come and go, and in
 * forked children. It notes each call in the file LOG, which holds only the newest ones. */
#include "enclave_u.h"
#include "host.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOGGED_CALLS (1 << 21)
#define STEADY_THREADS 2
#define STEADY_BATCH 250
#define SHORT_LIFE_CALLS 20
#define THREADS_PER_FORK 50
#define PAUSE_US 10000

static struct call_log {
    _Atomic int64_t count;
    struct logged_call {
        int64_t tid, before_ns, after_ns;
    } calls[LOGGED_CALLS];
} * call_log;

static sgx_enclave_id_t enclave;
static _Atomic int should_stop;

void ocall_empty(void)
{
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void make_calls(int count)
{
    int64_t tid = syscall(SYS_gettid);
    for (int i = 0; i < count; i++) {
        int64_t before_ns = now_ns();
        CHECK(ecall_with_ocall(enclave));
        call_log->calls[call_log->count++ % LOGGED_CALLS] =
            (struct logged_call){tid, before_ns, now_ns()};
    }
}

static void *run_steadily(void *unused)
{
    for (; !should_stop; usleep(PAUSE_US))
        make_calls(STEADY_BATCH);
    return unused;
}

static void *live_briefly(void *unused)
{
    make_calls(SHORT_LIFE_CALLS);
    return unused;
}

/* It forks while no other thread is in the runtime, as a child may need the runtime's locks. */
static void fork_for_each_request(int requests)
{
    for (char request; read(requests, &request, 1) == 1; wait(NULL))
        if (fork() == 0) {
            enclave = create_enclave();
            make_calls(SHORT_LIFE_CALLS);
            if (request)
                raise(SIGKILL);
            exit(0);
        }
    exit(0);
}

static void *churn(void *requests)
{
    for (unsigned count = 1; !should_stop; count++, usleep(PAUSE_US)) {
        pthread_t thread;
        pthread_create(&thread, NULL, live_briefly, NULL);
        pthread_join(thread, NULL);
        char is_killed = (char)(count / THREADS_PER_FORK % 2);
        if (count % THREADS_PER_FORK == 0 && write(*(int *)requests, &is_killed, 1) != 1)
            break;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int requests[2];
    int file = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    if (file < 0 || ftruncate(file, sizeof *call_log) != 0 || pipe(requests) != 0) {
        fprintf(stderr, "usage: %s LOG\n", argv[0]);
        return 2;
    }
    call_log = mmap(NULL, sizeof *call_log, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    enclave = create_enclave();
    make_calls(SHORT_LIFE_CALLS); /* this thread is quiet from here on */
    if (fork() == 0) {
        close(requests[1]);
        fork_for_each_request(requests[0]);
    }
    pthread_t threads[STEADY_THREADS + 1];
    for (int i = 0; i <= STEADY_THREADS; i++)
        pthread_create(&threads[i], NULL, i ? run_steadily : churn, &requests[1]);
    puts("ready");
    fflush(stdout);
    getchar();
    should_stop = 1;
    for (int i = 0; i <= STEADY_THREADS; i++)
        pthread_join(threads[i], NULL);
    close(requests[1]);
    wait(NULL);
    return 0;
}
