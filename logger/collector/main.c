/* The collector's command line. The logger and the sgxperf commands call it; users need not. */
#include "attach.h"
#include "base/memory.h"
#include "collect.h"
#include "debug_file.h"
#include "snapshot.h"
#include "spool/marks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NAMING_PATIENCE_S 5

static const char usage[] =
    "This is a part of sgxperf, started by liblogger.so and by the sgxperf command.\n"
    "  attach OUTPUT SESSION running|paused auto|monotonic daemon|stay off|PAGING\n"
    "         MAX_SIZE KEEP_LAST SNAPSHOT_WHEN SNAPSHOT_LIMIT SNAPSHOT_INTERVAL_MS CPUS\n"
    "  find OUTPUT SESSION    print the path of the trace that a session wrote\n"
    "  update TRACE           store what its spool holds; finish it if the program has ended\n"
    "  update TRACE COPY      the same into a copy of it, leaving the spool as it is\n"
    "  snapshot TRACE NEW_FILE [END_NS slow|failed CALL_START_NS CALL_DURATION_NS]\n"
    "  mark TRACE phase|pause|resume NAME\n"
    "  debug-file FILE        find the symbols of a stripped program in metrics-only mode\n"
    "It exits with 3 if the spool or the trace is damaged, and with 2 on any other failure.\n";

static int trouble(const char *path, const char *reason)
{
    (void)fprintf(stderr, "%s: %s\n", path, reason);
    return EXIT_TROUBLE;
}

static int spool_trouble(const struct spool *spool)
{
    if (errno != EPROTO)
        return trouble(spool->path, strerror(errno));
    trouble(spool->path, "it is damaged, lacks a file, or is of another release");
    return EXIT_DAMAGED;
}

static int collect_into(struct spool *spool, const char *trace_path)
{
    int status = collect_once(spool, trace_path);
    if (status != EXIT_SUCCESS)
        trouble(spool->trace_path, spool->session->collector_error);
    return status;
}

static void close_inherited_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        long descriptor = strtol(entry->d_name, NULL, 10);
        if (descriptor > STDIN_FILENO && descriptor != dirfd(listing))
            close((int)descriptor);
    }
    if (listing)
        closedir(listing);
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
}

/* Lets go of the program's pipes, its folder and the CPUs that it is pinned to. The
 * collector ends when the program does, so it can ignore requests to stop. */
static void detach(void)
{
    close_inherited_descriptors();
    (void)!chdir("/");
    cpu_set_t every_cpu;
    memset(&every_cpu, 0xff, sizeof every_cpu);
    sched_setaffinity(0, sizeof every_cpu, &every_cpu);
    const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        (void)signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int update_copy(const char *trace_path, const char *copy_path)
{
    static struct spool spool;
    if (!spool_open_read_only(&spool, trace_path))
        return errno == ENOENT ? 0 : spool_trouble(&spool);
    return spool.session ? collect_into(&spool, copy_path) : 0;
}

static int update(struct spool *spool)
{
    if (!spool_become_collector(spool)) {
        spool_unlock_gate(spool);
        if (spool_flush(spool) && !spool->session->collector_failing)
            return 0;
        spool_lock_gate(spool);
        if (!spool_become_collector(spool))
            return trouble(spool->trace_path, "its collector is not answering");
    }
    return collect_into(spool, spool->trace_path);
}

static uint64_t number_in(const char *word)
{
    return strtoull(word, NULL, 10);
}

/* `trigger` is NULL for a request. The collector gives one, and has stored all before its end. */
static int snapshot(struct spool *spool, const char *path, char **trigger)
{
    struct snapshot_cause cause = {"request", 0, 0};
    if (trigger)
        cause = (struct snapshot_cause){trigger[1], number_in(trigger[2]), number_in(trigger[3])};
    static struct window window; /* it lasts until the process ends, as the spool does */
    window = window_copy(spool, trigger ? number_in(trigger[0]) : 0);
    if (spool_read_errno)
        return trouble(spool->path, strerror(spool_read_errno));
    int status = trigger ? EXIT_SUCCESS : update(spool);
    if (status != EXIT_SUCCESS)
        return status;
    /* We may have stood in for a dead collector. A new one can start while the snapshot is made. */
    flock(spool->collector_lock, LOCK_UN);
    spool_lock_gate(spool);
    return snapshot_write(spool, &window, cause, path);
}

static int mark(struct spool *spool, const char *kind_name, const char *name)
{
    enum mark_kind kind = strcmp(kind_name, "phase") == 0   ? MARK_PHASE
                          : strcmp(kind_name, "pause") == 0 ? MARK_PAUSE
                                                            : MARK_RESUME;
    if (!spool_has_chunks(spool))
        return trouble(spool->trace_path, "an earlier release is recording it; use that one");
    return mark_write(spool, kind, name) ? 0 : spool_trouble(spool);
}

static bool is_command(int count, char **words, const char *name, int operand_count)
{
    return count == 2 + operand_count && strcmp(words[1], name) == 0;
}

int main(int count, char **words)
{
    static struct spool spool;
    (void)signal(SIGXFSZ, SIG_IGN);
    if (is_command(count, words, "attach", 12)) {
        detach();
        struct attach_request request = {
            .output_path = words[2],
            .session_id = words[3],
            .starts_paused = strcmp(words[4], "paused") == 0,
            .avoids_tsc = strcmp(words[5], "monotonic") == 0,
            .must_stay = strcmp(words[6], "stay") == 0,
            .paging = words[7],
            .max_size_bytes = number_in(words[8]),
            .keep_last_bytes = number_in(words[9]),
            .snapshots = {"", (uint32_t)number_in(words[11]), (uint32_t)number_in(words[12])},
            .allowed_cpus = (uint32_t)number_in(words[13]),
        };
        (void)snprintf(request.snapshots.triggers, MESSAGE_BYTES, "%s", words[10]);
        attach(&request, STDIN_FILENO);
        return 0;
    }
    if (is_command(count, words, "debug-file", 1)) {
        detach();
        (void)signal(SIGALRM, SIG_DFL);
        alarm(NAMING_PATIENCE_S); /* the program is waiting */
        answer_debug_file(words[2], STDIN_FILENO);
        return 0;
    }
    if (is_command(count, words, "find", 2)) {
        SCOPED char *path = attach_find_trace(words[2], words[3]);
        return fputs(path ? path : "", stdout) == EOF ? EXIT_TROUBLE : 0;
    }
    if (is_command(count, words, "update", 2))
        return update_copy(words[2], words[3]);
    bool is_mark = is_command(count, words, "mark", 3);
    bool is_triggered = is_command(count, words, "snapshot", 6);
    bool is_snapshot = is_triggered || is_command(count, words, "snapshot", 2);
    if (!is_mark && !is_snapshot && !is_command(count, words, "update", 1)) {
        (void)fputs(usage, stderr);
        return EXIT_TROUBLE;
    }

    int status = 0;
    if (!spool_enter(&spool, words[2]))
        status = spool_trouble(&spool);
    else if ((is_snapshot || is_mark) &&
             (!spool.session || (is_mark && !spool_has_writers(&spool))))
        status = trouble(words[2], "no program is recording into it");
    else if (is_snapshot)
        status = snapshot(&spool, words[3], is_triggered ? words + 4 : NULL);
    else if (spool.session)
        status = is_mark ? mark(&spool, words[3], words[4]) : update(&spool);
    spool_close(&spool);
    return status;
}
