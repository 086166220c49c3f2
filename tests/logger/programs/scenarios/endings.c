/* Every way to end. */
#include "scenario.h"

#include <setjmp.h>
#include <sys/syscall.h>

#define ENDING(name, statement)                                                                    \
    static void end_by_##name(void)                                                                \
    {                                                                                              \
        statement;                                                                                 \
    }                                                                                              \
    SCENARIO(name)                                                                                 \
    {                                                                                              \
        create_and_call();                                                                         \
        end_by_##name();                                                                           \
    }

ENDING(return, )
ENDING(exit, exit(7))
ENDING(_exit, _exit(8))
ENDING(raw_exit, syscall(SYS_exit_group, number))
ENDING(abort, abort())
ENDING(segv, *(volatile int *)(long)(number + 8) = 0)
ENDING(term, raise(SIGTERM))
ENDING(kill, raise(SIGKILL))

SCENARIO(meet_then_raw_exit)
{
    create_and_call();
    meet_test();
    end_by_raw_exit();
}

/* The first worker exits and the second is killed, each after the test has seen its calls. */
SCENARIO(workers_end_unseen)
{
    enclave = create_enclave();
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            create_and_call();
            meet_test();
            (i ? end_by_kill : end_by_raw_exit)();
        }
        EXPECT(wait(NULL) > 0);
    }
}

SCENARIO(killed_in_ocall)
{
    create_and_call();
    run_in_ocall(end_by_kill);
}

static _Atomic int is_blocked;

static void block_for_ever(void)
{
    is_blocked = 1;
    for (;;)
        pause();
}

static void *call_and_block(void *unused)
{
    run_in_ocall(block_for_ever);
    return unused;
}

SCENARIO(never_returns)
{
    pthread_t thread;
    create_and_call();
    pthread_create(&thread, NULL, call_and_block, NULL);
    while (!is_blocked)
        usleep(1000);
    _exit(0);
}

static void *call_for_ever(void *unused)
{
    while (ecall_empty(enclave) == SGX_SUCCESS)
        is_blocked = 1;
    return unused;
}

SCENARIO(exit_while_calling)
{
    pthread_t thread;
    create_and_call();
    pthread_create(&thread, NULL, call_for_ever, NULL);
    while (!is_blocked)
        usleep(1000);
    _exit(0);
}

SCENARIO(calls_at_exit)
{
    enclave = create_enclave();
    atexit(make_usual_calls);
}

static _Atomic int is_unstoppable;

/* Tries to exit with another status as soon as the main thread waits for the collector. */
static void *exit_second(void *unused)
{
    uint64_t all_signals = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all_signals, NULL, sizeof all_signals);
    is_unstoppable = 1;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    for (long call = 0; call != SYS_futex || !is_blocked;) {
        char text[16] = "";
        FILE *file = fopen(path, "r");
        call = file && fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
        if (file)
            fclose(file);
    }
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
    _exit(1);
    return unused;
}

SCENARIO(two_exits)
{
    pthread_t thread;
    create_and_call();
    meet_test();
    pthread_create(&thread, NULL, exit_second, NULL);
    while (!is_unstoppable)
        usleep(1000);
    is_blocked = 1;
    _exit(0);
}

/* It holds libc's lock on the list of streams most of the time, and exit needs that lock. */
static void *flush_for_ever(void *unused)
{
    while (fflush(NULL) == 0)
        is_blocked = 1;
    return unused;
}

SCENARIO(exit_while_flushing)
{
    pthread_t thread;
    create_and_call();
    pthread_create(&thread, NULL, flush_for_ever, NULL);
    meet_test();
    while (!is_blocked)
        usleep(1000);
    puts("done");
}

static jmp_buf outside;

static void jump_out(void)
{
    longjmp(outside, 1);
}

SCENARIO(jump_out_of_ocall)
{
    enclave = create_enclave();
    if (!setjmp(outside))
        run_in_ocall(jump_out);
    create_and_call();
    _exit(0);
}
