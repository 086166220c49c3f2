#include "spawn.h"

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
    bool go_between_stays;
    char *helper_stack;
    long error;
};

static int become_helper(void *context)
{
    struct launch *launch = context;
    /* At once, so that no Ctrl-C meant for the program is left pending on the helper. */
    KERNEL(SYS_setsid);
    KERNEL(SYS_dup2, launch->channel, STDIN_FILENO);
    KERNEL(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    launch->error = KERNEL(SYS_execve, launch->command[0], launch->command, launch->environment);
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
 * not: it starts the helper and leaves it an orphan. */
static int go_between(void *context)
{
    struct launch *launch = context;
    int helper =
        clone(become_helper, launch->helper_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    if (helper < 0)
        launch->error = -EAGAIN;
    if (helper > 0 && (launch->go_between_stays || launch->error)) {
        close_every_descriptor();
        KERNEL(SYS_wait4, helper, NULL, 0, NULL);
    }
    return 0;
}

/* Such a program, a container's first process for one, would be given the orphan as a child. */
static bool program_adopts_orphans(void)
{
    int is_subreaper = 0;
    KERNEL(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || KERNEL(SYS_getpid) == 1;
}

/* Nothing else of the program's environment may reach the helper, least of all LD_PRELOAD. */
static void keep_sanitizer_options(struct launch *launch)
{
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count < MOST_VARIABLES; entry++)
        if (strncmp(*entry, "ASAN_OPTIONS=", 13) == 0 || strncmp(*entry, "UBSAN_OPTIONS=", 14) == 0)
            launch->environment[count++] = *entry;
}

int spawn_unnoticed(const char *const *command)
{
    int channel[2] = {-1, -1};
    long error = KERNEL(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel);
    if (error)
        return (int)error;
    struct launch launch = {.command = command,
                            .channel = channel[1],
                            .go_between_stays = program_adopts_orphans(),
                            .error = -ENOMEM};
    keep_sanitizer_options(&launch);

    char *stacks = kernel_allocate(2 * STACK_BYTES);
    if (stacks) {
        launch.error = 0;
        launch.helper_stack = stacks + STACK_BYTES;
        /* One that stays needs memory of its own, or it would keep our locks alive. */
        int sharing = launch.go_between_stays ? 0 : CLONE_VM | CLONE_VFORK;
        int child = clone(go_between, stacks + 2 * STACK_BYTES, sharing, &launch);
        if (child < 0)
            launch.error = -errno;
        else if (!launch.go_between_stays)
            KERNEL(SYS_wait4, child, NULL, __WALL, NULL);
        KERNEL(SYS_munmap, stacks, 2 * STACK_BYTES);
    }
    kernel_close(channel[1]);
    if (launch.error)
        kernel_close(channel[0]);
    return launch.error ? (int)launch.error : channel[0];
}
