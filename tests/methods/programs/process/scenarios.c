/* Ordinary programs with no enclave. The first argument chooses one. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sgxperf.h"
#include "sgxperf_methods.h"

#define APART __attribute__((noinline))

static volatile int sink;
static int size;
static jmp_buf escape;

static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static APART void leaf(void)
{
    sink++;
}

static APART void nap(void)
{
    usleep(100000);
}

static APART void fibonacci(void)
{
    printf("%d\n", fib(size));
}

static void *worker(void *count)
{
    for (long i = 0; i < (long)count; i++)
        leaf();
    return NULL;
}

static APART void threads(void)
{
    pthread_t each[3];
    for (int round = 0; round < size; round++) {
        for (long i = 0; i < 3; i++)
            pthread_create(&each[i], NULL, worker, (void *)(1000 * (i + 1)));
        for (long i = 0; i < 3; i++)
            pthread_join(each[i], NULL);
    }
}

static void jump(void)
{
    longjmp(escape, 1);
}

static APART void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    else if (size)
        jump();
    sink++;
}

/* Its stack pointer lies below those of all the calls that the jump left. */
static APART void large_frame(void)
{
    volatile char bytes[8192];
    bytes[0] = 1;
    sink += bytes[0];
    leaf();
}

static APART void jumps(void)
{
    for (volatile int i = 0; i < size; i++) {
        if (!setjmp(escape))
            dive(2);
        if (i % 2)
            large_frame();
    }
}

static APART void resumer(void)
{
    sgxperf_methods_resume();
    leaf();
}

static APART void pauser(void)
{
    sgxperf_methods_pause();
    nap();
    leaf();
}

static APART void pauses(void)
{
    pauser();
    resumer();
    sgxperf_pause();
    nap();
    sgxperf_resume();
    leaf();
}

static APART void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    sink++;
}

static APART void deep(void)
{
    leaf();
    descend(size);
    leaf();
}

static APART void die(void)
{
    usleep(1000);
    kill(getpid(), size);
}

static APART void crash(void)
{
    sink = fib(10);
    die();
}

static APART void hang(void)
{
    leaf();
    puts("ready");
    fflush(stdout);
    pause();
}

static APART void forks(void)
{
    leaf();
    pid_t child = fork();
    for (int i = 0; i < (child ? 10 : 100); i++)
        leaf();
    if (!child)
        exit(0);
    waitpid(child, NULL, 0);
}

enum { ALARMS = 200 };
static volatile sig_atomic_t alarms;

static void on_alarm(int number)
{
    if (++alarms == ALARMS)
        signal(number, SIG_IGN);
}

static APART void alarmed(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    int leaves = 0;
    for (; alarms < ALARMS; leaves++)
        leaf();
    printf("%d %d\n", leaves, alarms);
}

static APART void interrupted(void)
{
    raise(SIGALRM);
    leaf();
}

/* The alternate stack lies above the frames that the handler interrupts. */
static APART void signal_stack(char *stack, size_t size_bytes)
{
    sigaltstack(&(stack_t){stack, 0, size_bytes}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
    sigaltstack(&(stack_t){NULL, SS_DISABLE, 0}, NULL);
}

static SGXPERF_NOT_PROFILED void unprofiled(void)
{
    leaf();
}

/* The first hook, in main, starts the recording. It must leave this alone. */
static __attribute__((constructor)) SGXPERF_NOT_PROFILED void set_errno(void)
{
    errno = EDOM;
}

#define SCENARIO(name)                                                                             \
    if (strcmp(words[1], #name) == 0)                                                              \
    name()

int main(int count, char **words)
{
    if (errno != EDOM)
        return 1;
    size = count > 2 ? (int)strtol(words[2], NULL, 10) : 0;
    SCENARIO(fibonacci);
    SCENARIO(threads);
    SCENARIO(jumps);
    SCENARIO(pauses);
    SCENARIO(deep);
    SCENARIO(crash);
    SCENARIO(hang);
    SCENARIO(forks);
    SCENARIO(alarmed);
    SCENARIO(nap);
    SCENARIO(unprofiled);
    char stack[1 << 16];
    if (strcmp(words[1], "signal_stack") == 0)
        signal_stack(stack, sizeof stack);
    return 0;
}
