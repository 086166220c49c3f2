#include "spawn.h"

#include "checking_tools.h"
#include "kernel.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (16 * PAGE_BYTES)
#define MOST_VARIABLES 4

struct launch {
    const char *const *command;
    const char *environment[MOST_VARIABLES + 1];
    int channel;
    char *helper_stack;
    long error;
};

static struct launch launch;
static int leaving_child;

static int become_helper(void *unused)
{
    (void)unused;
    /* This comes first, so that no Ctrl-C meant for the program is left pending on the helper. */
    KERNEL(SYS_setsid);
    KERNEL(SYS_dup2, launch.channel, STDIN_FILENO);
    KERNEL(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    launch.error = KERNEL(SYS_execve, launch.command[0], launch.command, launch.environment);
    return 0;
}

static void close_every_descriptor(void)
{
    struct rlimit open_files = {0};
    if (KERNEL(SYS_close_range, 0, UINT32_MAX, 0) == 0)
        return;
    KERNEL(SYS_getrlimit, RLIMIT_NOFILE, &open_files);
    for (rlim_t descriptor = 0; descriptor < open_files.rlim_cur; descriptor++)
        kernel_close((int)descriptor);
}

/* A child made with no exit signal is hidden from wait(), until it calls exec. So this one does
 * not: it starts the helper, and is its parent for as long as it runs. */
static int go_between(void *unused)
{
    (void)unused;
    int helper = clone(become_helper, launch.helper_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    if (helper < 0)
        launch.error = -EAGAIN;
    close_every_descriptor();
    if (helper > 0)
        KERNEL(SYS_wait4, helper, NULL, 0, NULL);
    return 0;
}

bool spawn_program_adopts_orphans(void)
{
    int is_subreaper = 0;
    KERNEL(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || KERNEL(SYS_getpid) == 1;
}

/* Nothing else of the program's environment may reach the helper, least of all LD_PRELOAD. */
static void keep_sanitizer_options(void)
{
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count < MOST_VARIABLES; entry++)
        if (strncmp(*entry, "ASAN_OPTIONS=", 13) == 0 || strncmp(*entry, "UBSAN_OPTIONS=", 14) == 0)
            launch.environment[count++] = *entry;
}

int spawn_unnoticed(const char *const *command, bool helper_stays)
{
    int channel[2] = {-1, -1};
    long error = KERNEL(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel);
    if (error)
        return (int)error;
    /* The stacks are static because the go-between runs on while we talk to the helper. */
    static _Alignas(16) char stacks[2][STACK_BYTES];
    launch = (struct launch){
        .command = command, .channel = channel[1], .helper_stack = stacks[0] + STACK_BYTES};
    keep_sanitizer_options();
    /* A helper that stays needs memory of its own, or it would keep our locks alive. Valgrind
     * lets only threads share memory. */
    int flags = helper_stays || valgrind_is_running() ? 0 : CLONE_VM;
    int program_errno = errno;
    int child = clone(go_between, stacks[1] + STACK_BYTES, flags, NULL);
    error = child < 0 ? -errno : 0;
    errno = program_errno;
    leaving_child = helper_stays ? 0 : child;
    kernel_close(channel[1]);
    if (error)
        kernel_close(channel[0]);
    return error ? (int)error : channel[0];
}

size_t spawn_transfer(long call, int channel, const void *bytes, size_t size_bytes)
{
    size_t done_bytes = 0;
    for (long result = 1; done_bytes < size_bytes && (result > 0 || result == -EINTR);) {
        result = KERNEL(call, channel, (const char *)bytes + done_bytes, size_bytes - done_bytes,
                        MSG_NOSIGNAL);
        done_bytes += result > 0 ? (size_t)result : 0;
    }
    return done_bytes;
}

long spawn_finish(int channel)
{
    kernel_close(channel);
    if (leaving_child > 0)
        KERNEL(SYS_wait4, leaving_child, NULL, __WALL, NULL);
    return launch.error;
}
