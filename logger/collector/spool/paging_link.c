#include "spool/paging_link.h"

#include "base/machine.h"
#include "base/memory.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORDER_NAME "sgxperf-paging"
#define ATTACH_PATIENCE_S 120
#define FLUSH_PATIENCE_S 5

static int recorder = -1;
static pid_t own_recorder_pid;
static bool is_answer_due;

/* These return 0 or an errno. */
static int connect_to_recorder(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length); /* an abstract name begins with a zero */
    recorder = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    socklen_t address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return connect(recorder, (const struct sockaddr *)&address, address_bytes) == 0 ? 0 : errno;
}

static int start_recorder(const struct spool *spool, const char *source)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    recorder = ends[0];
    SCOPED char *path = machine_path_beside_self(RECORDER_NAME);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    /* The recorder must not inherit our locks, or they would outlive us. */
    posix_spawn_file_actions_addclose(&actions, spool->gate);
    posix_spawn_file_actions_addclose(&actions, spool->collector_lock);
    int error = posix_spawn(&own_recorder_pid, path, &actions, NULL,
                            (char *[]){path, "record", (char *)source, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return error;
}

static int await_answer(time_t patience_s)
{
    setsockopt(recorder, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){patience_s, 0},
               sizeof(struct timeval));
    char answer = 0;
    errno = EPIPE; /* the end of the stream sets none */
    return read(recorder, &answer, 1) == 1 ? 0 : errno;
}

static void drop_link(void)
{
    if (recorder >= 0)
        close(recorder);
    recorder = -1;
}

void paging_link_open(struct spool *spool, const char *wanted)
{
    struct session_header *session = spool->session;
    if (session->paging_source[0] || session->paging_reason[0]) /* by an earlier collector */
        return;
    int error = wanted[0] == '@' ? connect_to_recorder(wanted + 1) : start_recorder(spool, wanted);
    if (!error)
        error = write(recorder, spool->trace_path, strlen(spool->trace_path)) > 0
                    ? await_answer(ATTACH_PATIENCE_S)
                    : errno;
    if (error && !session->paging_source[0])
        (void)snprintf(session->paging_reason, MESSAGE_BYTES,
                       RECORDER_NAME " does not answer (%s); `sgxperf doctor` may say why",
                       strerror(error));
    is_answer_due = error == EAGAIN;
    if (!session->paging_source[0])
        paging_link_close();
}

void paging_link_flush(const struct spool *spool)
{
    if (recorder < 0)
        return;
    int error =
        is_answer_due || write(recorder, "", 1) == 1 ? await_answer(FLUSH_PATIENCE_S) : errno;
    is_answer_due = error == EAGAIN;
    if (error && !is_answer_due) {
        spool->session->lost_events++; /* it has died; how much it would have seen is unknown */
        drop_link();
    }
}

void paging_link_close(void)
{
    drop_link();
    /* Reap the recorder, or a program that adopts orphans would get it as a child. One that has
     * stopped answering is not waited for. */
    if (own_recorder_pid > 0 && !is_answer_due)
        waitpid(own_recorder_pid, NULL, 0);
    own_recorder_pid = 0;
}
