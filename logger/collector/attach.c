#include "attach.h"

#include "base/machine.h"
#include "base/memory.h"
#include "budget.h"
#include "collect.h"
#include "paging_gaps.h"
#include "spool/exit_watch.h"
#include "spool/paging_link.h"
#include "spool/room.h"
#include "store/trace_file.h"
#include "trigger_rules.h"
#include "triggers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NAME_CHOICES 3
#define EMPTY_TRACE_BYTES (512 << 10)
#define FINISHING_POLL_US 10000
#define FINISHING_POLLS 300

enum claim { CLAIMED, TAKEN, FINISHING, FAILED };

struct attempt {
    const struct attach_request *request;
    struct clock_reading first_reading;
    struct spool spool;
    struct attach_reply reply;
    bool has_met_damage;
};

/* The choices are trace.db, then trace-PID.db, then the same with the whole session id. */
static char *name_choice(const char *path, const char *session_id, int choice)
{
    if (choice == 0)
        return checked(strdup(path));
    int id_length = (int)(choice == 1 ? strcspn(session_id, "-") : strlen(session_id));
    SCOPED char *insert = formatted("-%.*s", id_length, session_id);
    return trace_file_name_with(path, insert);
}

static char *find_from(int first_choice, const char *output_path, const char *session_id)
{
    for (int choice = first_choice; choice < NAME_CHOICES; choice++) {
        char *path = name_choice(output_path, session_id, choice);
        if (strcmp(trace_file_owner(path).session_id, session_id) == 0)
            return path;
        free(path);
    }
    return NULL;
}

char *attach_find_trace(const char *output_path, const char *session_id)
{
    return find_from(0, output_path, session_id);
}

/* A wrapper script may start another program, which will add to the same trace. The id holds the
 * first process's pid and a moment of its life; a later process with that pid started after it. */
static bool first_process_lives(const char *session_id)
{
    char *moment = NULL;
    uint32_t pid = (uint32_t)strtoul(session_id, &moment, 10);
    if (*moment != '-' || machine_process_stat(pid, STAT_STATE) == 'Z')
        return false;
    int64_t start_ticks = machine_process_stat(pid, STAT_START_TICKS);
    uint64_t ns_per_tick = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return start_ticks >= 0 &&
           (uint64_t)start_ticks * ns_per_tick <= strtoull(moment + 1, NULL, 10);
}

/* Adds to the one line that the user gets. */
static __attribute__((format(printf, 2, 3))) void say(struct attempt *attempt, const char *format,
                                                      ...)
{
    char *message = attempt->reply.message;
    if (message[0])
        strncat(message, "; ", MESSAGE_BYTES - 1 - strlen(message));
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + strlen(message), MESSAGE_BYTES - strlen(message), format, arguments);
    va_end(arguments);
}

static enum claim fail(struct attempt *attempt, const char *path, const char *reason)
{
    (void)snprintf(attempt->reply.message, MESSAGE_BYTES,
                   "not recording: cannot write %.200s: %.200s; choose another place with "
                   "SGXPERF_OUTPUT",
                   path, reason);
    return FAILED;
}

/* A script may start one program after another for ever, and each adds its window to the trace. */
static bool is_too_large_to_roll_on(const struct attach_request *request, const char *path)
{
    struct stat file;
    return request->keep_last_bytes && stat(path, &file) == 0 &&
           (uint64_t)file.st_size > request->keep_last_bytes / 2 + EMPTY_TRACE_BYTES;
}

static void say_what_will_not_work(struct attempt *attempt)
{
    const struct session_header *session = attempt->spool.session;
    if (session->keep_last_bytes < attempt->request->keep_last_bytes)
        say(attempt, "keeping only the last %" PRIu64 "K, since the disk has no room for more",
            session->keep_last_bytes >> 10);
    static struct trigger_rules rules;
    SCOPED char *path = triggers_next_path(&attempt->spool);
    if (!trigger_rules_parse(&rules, session->snapshots.triggers))
        say(attempt,
            "ignoring SGXPERF_SNAPSHOT_WHEN=%.200s: use rules such as ecall_handle>50ms,"
            " with commas between them",
            session->snapshots.triggers);
    else if (rules.count && !path)
        say(attempt,
            "no snapshot will be taken: the %u that are allowed exist already; move them"
            " away, or raise SGXPERF_SNAPSHOT_LIMIT",
            session->snapshots.limit);
}

static enum claim begin_session(struct attempt *attempt, const char *path)
{
    const struct attach_request *request = attempt->request;
    struct trace_owner owner = trace_file_owner(path);
    bool is_ours = strcmp(owner.session_id, request->session_id) == 0;
    if (!is_ours || is_too_large_to_roll_on(request, path)) {
        if (!is_ours && owner.shares_our_pids && first_process_lives(owner.session_id))
            return TAKEN;
        if (!trace_file_set_aside(path))
            return fail(attempt, path, strerror(errno));
        struct database database;
        trace_file_create(&database, path, request->session_id, request->allowed_cpus);
        if (database_failed(&database))
            return fail(attempt, path, database.error);
        owner =
            (struct trace_owner){.is_paused = is_ours ? owner.is_paused : request->starts_paused};
    }
    SCOPED struct session_header *settings =
        checked(aligned_alloc(_Alignof(struct session_header), sizeof *settings));
    memset(settings, 0, offsetof(struct session_header, shared_lanes));
    settings->magic = SPOOL_MAGIC;
    settings->last_turn_ns = settings->start_ns = attempt->first_reading.time_ns;
    settings->ns_per_tick_q32 =
        request->avoids_tsc ? 0 : machine_ns_per_tick_q32(attempt->first_reading);
    (void)snprintf(settings->session_id, SESSION_ID_BYTES, "%s", request->session_id);
    settings->paused = settings->started_paused = owner.is_paused;
    settings->lost_events = owner.lost_events;
    /* Entry 0 means none. */
    settings->catalog_bytes =
        request->keep_last_bytes ? CATALOG_CELLS * sizeof(struct catalog_cell) : CATALOG_UNIT_BYTES;
    settings->keep_last_bytes = request->keep_last_bytes;
    settings->max_size_bytes = request->max_size_bytes;
    settings->snapshots = request->snapshots;
    settings->pid_namespace = machine_pid_namespace();
    budget_begin(settings, path);
    if (!spool_begin_session(&attempt->spool, settings))
        return fail(attempt, attempt->spool.path, strerror(errno));
    room_keep(&attempt->spool);
    say_what_will_not_work(attempt);
    return CLAIMED;
}

/* Leaves the spool open, with its gate held. */
static enum claim claim(struct attempt *attempt, const char *path)
{
    struct spool *spool = &attempt->spool;
    if (!spool_enter(spool, path)) {
        attempt->has_met_damage |= errno == EPROTO;
        return errno == EPROTO ? TAKEN : fail(attempt, path, strerror(errno));
    }
    if (!spool->session)
        return begin_session(attempt, path);

    bool has_writers = spool_has_writers(spool);
    bool is_ours =
        strncmp(spool->session->session_id, attempt->request->session_id, SESSION_ID_BYTES) == 0;
    if (has_writers || (is_ours && spool_file_is_locked(spool, SPOOL_COLLECTOR)))
        return is_ours ? CLAIMED : TAKEN;
    if (!spool_become_collector(spool))
        return FINISHING;
    /* What a crash left belongs in the earlier trace, unless the user has deleted that. */
    if (access(path, F_OK) != 0)
        spool_end_session(spool);
    else if (collect_once(spool, path) != EXIT_SUCCESS)
        return is_ours ? CLAIMED : TAKEN;
    return FINISHING;
}

static enum claim claim_patiently(struct attempt *attempt, const char *path)
{
    for (int poll = 0; poll < FINISHING_POLLS; poll++) {
        enum claim result = claim(attempt, path);
        if (result != CLAIMED)
            spool_close(&attempt->spool);
        if (result != FINISHING)
            return result;
        usleep(FINISHING_POLL_US);
    }
    return TAKEN;
}

static bool choose_trace(struct attempt *attempt)
{
    const struct attach_request *request = attempt->request;
    struct stat output;
    if (stat(request->output_path, &output) == 0 && !S_ISREG(output.st_mode))
        return fail(attempt, request->output_path, "it is not a regular file") == CLAIMED;
    SCOPED char *earlier_choice = find_from(1, request->output_path, request->session_id);
    enum claim result = earlier_choice ? claim_patiently(attempt, earlier_choice) : TAKEN;
    for (int choice = 0; result == TAKEN && choice < NAME_CHOICES; choice++) {
        SCOPED char *path = name_choice(request->output_path, request->session_id, choice);
        result = claim_patiently(attempt, path);
        if (result == CLAIMED && choice > 0)
            say(attempt, "%.200s %s; this one goes to %.200s", request->output_path,
                attempt->has_met_damage ? "has an unfinished recording whose spool is damaged"
                                        : "is in use by another recording",
                path);
    }
    if (result == TAKEN)
        fail(attempt, request->output_path, "other recordings are using it");
    return result == CLAIMED;
}

/* The program waits for our reply, so the probes see its first enclave from the start. */
static void start_paging(struct attempt *attempt)
{
    paging_link_open(&attempt->spool, attempt->request->paging);
    const char *reason = attempt->spool.session->paging_reason;
    if (reason[0])
        say(attempt, "paging is not measured: %.400s", reason);
    for (enum paging_gap gap = 0; gap < PAGING_GAP_COUNT; gap++)
        if (attempt->spool.session->paging_gaps & 1U << gap)
            say(attempt, "not measured: %s (%s)", paging_gap_texts[gap].figure,
                paging_gap_texts[gap].reason);
}

void attach(const struct attach_request *request, int channel)
{
    static struct attempt attempt;
    attempt.request = request;
    attempt.first_reading = machine_read_clocks();
    struct spool *spool = &attempt.spool;
    bool is_claimed = choose_trace(&attempt);
    bool is_collector = is_claimed && spool_become_collector(spool);

    /* Our share of the writers' lock keeps the session open until the logger has its own. */
    int writers = -1;
    if (is_claimed) {
        writers = openat(spool->folder, SPOOL_WRITERS, O_RDONLY | O_CLOEXEC);
        flock(writers, LOCK_SH);
        spool_unlock_gate(spool);
        /* The running collector was started by a worker, and this program has adopted it. We
         * take over and let it exit, or the program's wait() would never return. */
        if (!is_collector && request->must_stay)
            is_collector = spool_succeed_collector(spool);
        memcpy(attempt.reply.spool_path, spool->path, sizeof attempt.reply.spool_path);
        attempt.reply.is_pid_foreign = spool->session->pid_namespace != machine_pid_namespace();
    }
    /* The daemon answers, so the logger can tell from the start whether it lives. */
    pid_t daemon = is_collector && !request->must_stay ? fork() : 0;
    if (daemon > 0)
        return;
    /* If the fork fails, the next command that opens the trace does the work. */
    if (daemon < 0)
        spool->session->collector_tid = FUTEX_OWNER_DIED;
    is_collector &= daemon == 0;
    if (is_collector) {
        spool_show_life(spool, true);
        exit_watch_start();
    }
    if (is_claimed)
        exit_watch_announce(spool->session, channel);
    if (is_collector && strcmp(request->paging, "off") != 0)
        start_paging(&attempt);
    char acknowledgement;
    if (write(channel, &attempt.reply, sizeof attempt.reply) == sizeof attempt.reply)
        (void)!read(channel, &acknowledgement, 1);
    close(writers);
    if (is_collector)
        collect_until_done(spool);
}
