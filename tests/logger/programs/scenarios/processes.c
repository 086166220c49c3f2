/* Programs that fork, exec and wait. */
#include "scenario.h"

#include <fcntl.h>
#include <sys/prctl.h>

static int wait_for_all_children(void)
{
    int count = 0;
    for (int status; wait(&status) > 0; count++)
        EXPECT(status == 0);
    return count;
}

static void fork_three_workers(void)
{
    for (int i = 0; i < 3; i++)
        if (fork() == 0) {
            create_and_call();
            if (i == 0)
                _exit(0);
            exit(0);
        }
    EXPECT(wait_for_all_children() == 3);
}

SCENARIO(fork_workers)
{
    fork_three_workers();
}

SCENARIO(fork_after_calls)
{
    create_and_call();
    fork_three_workers();
    make_usual_calls();
}

static pid_t child;

static void fork_here(void)
{
    child = fork();
}

/* The child returns through hooks that its parent entered. */
SCENARIO(fork_in_ocall)
{
    create_and_call();
    next_action = fork_here;
    ecall_act(enclave);
    if (child == 0) {
        create_and_call();
        _exit(0);
    }
    EXPECT(wait_for_all_children() == 1);
}

SCENARIO(exec)
{
    create_and_call();
    execl(own_path, own_path, "return", NULL);
}

SCENARIO(system)
{
    char command[PATH_MAX];
    create_and_call();
    snprintf(command, sizeof command, "true && '%s' return", own_path);
    EXPECT(system(command) == 0); /* NOLINT: a shell in between is the point */
    make_usual_calls();
}

/* Its parent is gone before it makes a call. It says when it is done through a named pipe. */
SCENARIO(daemon)
{
    char done_path[PATH_MAX];
    EXPECT(realpath("done", done_path) != NULL);
    create_and_call();
    pid_t parent = getpid();
    if (fork() != 0)
        return;
    setsid();
    EXPECT(chdir("/") == 0);
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    while (getppid() == parent)
        usleep(1000);
    create_and_call();
    for (int i = 0; i < 20000; i++)
        CHECK(ecall_empty(enclave));
    EXPECT(open(done_path, O_WRONLY) == 0);
}

static volatile sig_atomic_t child_signal_count;

static void count_child_signal(int signal_number)
{
    (void)signal_number;
    child_signal_count++;
}

SCENARIO(wait_for_all)
{
    signal(SIGCHLD, count_child_signal);
    create_and_call();
    EXPECT(wait_for_all_children() == 0 && errno == ECHILD && child_signal_count == 0);
}

SCENARIO(wait_for_all_as_reaper)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    scenario_wait_for_all();
}

static void wait_for_any_children(void)
{
    while (wait(NULL) > 0) {
    }
}

/* A prefork server as a container's first process: it adopts the collector that its worker starts.
 */
SCENARIO(reaper_joins_its_worker)
{
    int started[2] = {-1, -1};
    int may_end[2] = {-1, -1};
    char byte = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    EXPECT(pipe(started) == 0 && pipe(may_end) == 0);
    if (fork() == 0) {
        create_and_call();
        EXPECT(write(started[1], &byte, 1) == 1 && read(may_end[0], &byte, 1) == 1);
        make_usual_calls();
        exit(0);
    }
    EXPECT(read(started[0], &byte, 1) == 1);
    create_and_call();
    EXPECT(write(may_end[1], &byte, 1) == 1);
    wait_for_any_children();
}
