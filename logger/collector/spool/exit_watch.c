#include "spool/exit_watch.h"

#include "base/machine.h"
#include "base/memory.h"

#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_WATCHED 1024
#define DESCRIPTOR_LIMIT_PER_WATCH 16 /* storing the trace comes first */
#define STACK_BYTES (256 << 10)
#define POLL_US 200
#define ANNOUNCING_PATIENCE_NS 100000000
#define DYING_PATIENCE_NS 2000000000

#define PF_EXITING 4 /* among a process's flags */

/* The headers of most systems still lack PIDFD_GET_INFO. */
struct process_info {
    uint64_t mask;
    char others[52];
    int32_t wait_status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_HAS_EXIT 8

/* The thread turns WATCHED into EXITED. All other changes are the main thread's. */
static struct watch {
    _Atomic enum { FREE, WATCHED, EXITED } state;
    int process; /* its pidfd */
    struct seen_exit seen;
} watches[MOST_WATCHED];
static size_t watch_count;
static bool is_started;
static int events = -1;

/* Returns a status as wait gives it, or -1. */
static int64_t wait_status_of(const struct watch *watch)
{
    int64_t status = machine_process_stat(watch->seen.pid, STAT_EXIT_CODE);
    /* That field reads 0 for anyone who may not read this link. And it is the right process's only
     * if nobody has waited for it yet. */
    SCOPED char *link = formatted("/proc/%u/ns/pid", watch->seen.pid);
    if (status >= 0 && readlink(link, &(char){0}, 1) > 0 &&
        syscall(SYS_pidfd_send_signal, watch->process, 0, NULL, 0) == 0)
        return status;
    struct process_info info = {.mask = INFO_HAS_EXIT};
    return ioctl(watch->process, GET_PROCESS_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT
               ? info.wait_status
               : -1;
}

static void *watch_for_exits(void *unused)
{
    for (struct epoll_event event;;) {
        if (epoll_wait(events, &event, 1, -1) != 1)
            continue;
        struct watch *watch = event.data.ptr;
        watch->seen.time_ns = monotonic_ns();
        int64_t status = wait_status_of(watch);
        watch->seen.status = status >= 0 && WIFEXITED(status) ? (int)WEXITSTATUS(status) : -1;
        watch->seen.signal = status >= 0 && WIFSIGNALED(status) ? (int)WTERMSIG(status) : 0;
        close(watch->process);
        watch->state = EXITED;
    }
    return unused;
}

void exit_watch_start(void)
{
    is_started = true;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t allowed = limit.rlim_cur / DESCRIPTOR_LIMIT_PER_WATCH;
    if (!allowed || !machine_proc_has_our_pids())
        return;
    mallopt(M_ARENA_MAX, 1); /* the thread's own heap would take 64 MiB of address space */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    events = epoll_create1(EPOLL_CLOEXEC);
    if (events >= 0 && pthread_create(&(pthread_t){0}, &attributes, watch_for_exits, NULL) == 0)
        watch_count = allowed < MOST_WATCHED ? allowed : MOST_WATCHED;
    pthread_attr_destroy(&attributes);
}

/* Returns NULL if there is none, or if the process is watched already. */
static struct watch *free_watch_for(uint32_t pid)
{
    struct watch *found = NULL;
    for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
        if (watch->state == WATCHED && watch->seen.pid == pid)
            return NULL;
        if (!found && watch->state == FREE)
            found = watch;
    }
    return found;
}

/* The pid may be of another namespace, or have gone to another process since. */
static bool is_recording(uint32_t pid)
{
    SCOPED char *path = formatted("/proc/%u/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    SCOPED char *line = NULL;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getline(&line, &capacity, maps) > 0;)
        is_found = strstr(line, SPOOL_SUFFIX "/" SPOOL_WRITERS);
    (void)fclose(maps);
    return is_found;
}

static void add(uint32_t pid, bool is_certain)
{
    struct watch *watch = free_watch_for(pid);
    int process = watch ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (process < 0)
        return;
    if (is_certain || is_recording(pid)) {
        watch->process = process;
        watch->seen.pid = pid;
        watch->state = WATCHED;
        struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = watch}};
        if (epoll_ctl(events, EPOLL_CTL_ADD, process, &event) == 0)
            return;
        watch->state = FREE;
    }
    close(process);
}

void exit_watch_add(uint32_t pid)
{
    add(pid, false);
}

void exit_watch_announce(struct session_header *session, int channel)
{
    struct ucred peer = {0};
    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    uint32_t pid = (uint32_t)peer.pid;
    if (is_started) {
        add(pid, true);
        return;
    }
    if (!pid || session->pid_namespace != machine_pid_namespace() ||
        session->collector_tid & FUTEX_OWNER_DIED)
        return;
    uint64_t deadline_ns = monotonic_ns() + ANNOUNCING_PATIENCE_NS;
    for (bool is_posted = false;
         (!is_posted || session->joining_pid == pid) && monotonic_ns() < deadline_ns;
         usleep(POLL_US)) {
        is_posted =
            is_posted || atomic_compare_exchange_strong(&session->joining_pid, &(uint32_t){0}, pid);
        syscall(SYS_futex, &session->flushes_requested, FUTEX_WAKE, 1);
    }
    atomic_compare_exchange_strong(&session->joining_pid, &pid, 0);
}

void exit_watch_answer(struct session_header *session)
{
    uint32_t pid = is_started ? session->joining_pid : 0;
    if (!pid)
        return;
    if (session->pid_namespace == machine_pid_namespace())
        add(pid, true);
    atomic_compare_exchange_strong(&session->joining_pid, &pid, 0);
}

void exit_watch_settle(bool (*is_of_interest)(uint32_t pid))
{
    uint64_t deadline_ns = monotonic_ns() + DYING_PATIENCE_NS;
    for (const struct watch *watch = watches; watch < watches + watch_count; watch++) {
        /* The -1 of a process that is gone has the flag too. */
        bool is_dying = watch->state == WATCHED && is_of_interest(watch->seen.pid) &&
                        machine_process_stat(watch->seen.pid, STAT_FLAGS) & PF_EXITING;
        while (is_dying && watch->state == WATCHED && monotonic_ns() < deadline_ns)
            usleep(POLL_US);
    }
}

bool exit_watch_take(uint64_t until_ns, struct seen_exit *seen)
{
    for (struct watch *watch = watches; watch < watches + watch_count; watch++)
        if (watch->state == EXITED && watch->seen.time_ns < until_ns) {
            *seen = watch->seen;
            watch->state = FREE;
            return true;
        }
    return false;
}
