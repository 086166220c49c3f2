#include "triggers.h"

#include "base/machine.h"
#include "budget.h"
#include "spool/chunk_lanes.h"
#include "spool/chunks.h"
#include "store/call_sites.h"
#include "store/enclaves.h"
#include "store/functions.h"
#include "store/store.h"
#include "store/trace_file.h"
#include "trigger_rules.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_WRITERS 2
#define MOST_KNOWN_CALLS 4096
#define GOLDEN_RATIO_Q64 0x9e3779b97f4a7c15
#define CALL_NAME "coalesce(name, kind || '#' || call_index)"
#define NS_PER_MS 1000000

static struct watched_lane {
    struct lane_reader reader;
    struct event *starts; /* of the open calls; the type is 0 where it is not known */
    size_t depth;
} * lanes;
static uint32_t lane_count;

static struct trigger_rules rules;
static uint64_t least_slow_ns;
static struct id_map slow_ns_by_call;
static uint64_t quiet_until_ns;
static uint32_t last_number;
static pid_t writers[MOST_WRITERS];

static __attribute__((format(printf, 1, 2))) void tell_user(const char *format, ...)
{
    struct session_header *session = store.spool->session;
    if (session->has_notice)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(session->notice, sizeof session->notice, format, arguments);
    va_end(arguments);
    session->has_notice = true;
}

/* It is said once, because the cause may last and the slow calls go on. */
static void tell_of_missed_snapshot(const char *reason)
{
    static bool has_told;
    if (!has_told)
        tell_user("a call was slow or failed, but its snapshot was not written: %s", reason);
    has_told = true;
}

/* The names are known once an enclave has had its first call. */
static void tell_of_unmatched_rule(void)
{
    static bool has_checked;
    if (has_checked || !STORE_SQL("SELECT count(*) FROM images WHERE ocall_count NOT NULL"))
        return;
    has_checked = true;
    for (const struct trigger_rule *rule = rules.rules; rule < rules.rules + rules.count; rule++) {
        sqlite3_stmt *names =
            database_statement(&store.database, "SELECT " CALL_NAME " FROM functions");
        bool is_matched = !names;
        while (!is_matched && sqlite3_step(names) == SQLITE_ROW)
            is_matched =
                fnmatch(rule->pattern, (const char *)sqlite3_column_text(names, 0), 0) == 0;
        sqlite3_reset(names);
        if (!is_matched)
            tell_user("no ecall or ocall so far is named %.200s, which is to cause snapshots; "
                      "check its spelling",
                      rule->pattern);
    }
}

char *triggers_next_path(const struct spool *spool)
{
    for (; last_number < spool->session->snapshots.limit; last_number++) {
        SCOPED char *insert = formatted(".snapshot-%u", last_number + 1);
        char *path = trace_file_name_with(spool->trace_path, insert);
        if (access(path, F_OK) != 0)
            return path;
        free(path);
    }
    return NULL;
}

static uint64_t look_up_slow_ns(const struct event *start)
{
    store_catch_up(); /* the call's name may be in a fact that is not stored yet */
    bool is_ocall = start->type == RECORD_OCALL || start->type == RECORD_OCALL_SERVED;
    int64_t index =
        start->type == RECORD_ECALL ? call_site_row(start->second).detail : start->second;
    int64_t image_id = enclave_row(start->first).detail;
    int64_t id = image_id ? function_row(image_id, is_ocall, (int32_t)index) : 0;
    sqlite3_stmt *row =
        database_statement(&store.database, "SELECT " CALL_NAME " FROM functions WHERE id = ?");
    uint64_t slow_ns = NO_RULE_NS;
    if (row && sqlite3_bind_int64(row, 1, id) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW)
        slow_ns = trigger_rules_slow_ns(&rules, (const char *)sqlite3_column_text(row, 0));
    sqlite3_reset(row);
    return slow_ns;
}

static uint64_t slow_ns_of(const struct event *start)
{
    uint64_t key =
        (((uint64_t)start->first << 32 | start->second) * GOLDEN_RATIO_Q64 + start->type) << 1 | 1;
    const struct id_pair *known = id_map_find(&slow_ns_by_call, key);
    if (known)
        return (uint64_t)known->id;
    if (slow_ns_by_call.count == MOST_KNOWN_CALLS)
        id_map_clear(&slow_ns_by_call);
    struct id_pair found = {(int64_t)look_up_slow_ns(start), 0};
    return (uint64_t)id_map_add(&slow_ns_by_call, key, found).id;
}

static void reap(pid_t *writer, int flags)
{
    int status = 0;
    if (!*writer || waitpid(*writer, &status, flags) == 0)
        return;
    *writer = 0;
    if (status)
        tell_of_missed_snapshot("writing it failed; `sgxperf snapshot` may say why");
}

static pid_t *find_idle_writer(void)
{
    for (pid_t *writer = writers; writer < writers + MOST_WRITERS; writer++) {
        reap(writer, WNOHANG);
        if (!*writer)
            return writer;
    }
    return NULL;
}

/* Another process writes it, so that the program's facts are still stored meanwhile. */
static void take_snapshot(struct spool *spool, const char *cause, uint64_t start_ns,
                          uint64_t end_ns)
{
    const struct session_header *session = spool->session;
    pid_t *writer = find_idle_writer();
    SCOPED char *path = triggers_next_path(spool);
    if (path && !writer)
        tell_of_missed_snapshot("two others were still being written");
    if (!path || !writer)
        return;
    quiet_until_ns = end_ns + (uint64_t)session->snapshots.interval_ms * NS_PER_MS;
    uint64_t window_end_ns = monotonic_ns();
    if (quiet_until_ns < window_end_ns) /* calls until then are in this snapshot */
        quiet_until_ns = window_end_ns;
    store_catch_up();
    SCOPED char *window_end = formatted("%" PRIu64, window_end_ns);
    SCOPED char *start = formatted("%" PRIu64, start_ns);
    SCOPED char *duration = formatted("%" PRIu64, end_ns - start_ns);
    char *const command[] = {"sgxperf-collector", "snapshot", spool->trace_path, path, window_end,
                             (char *)cause,       start,      duration,          NULL};
    if (!budget_allows_file(spool, chunks_taken_bytes(spool)))
        tell_of_missed_snapshot("the disk has too little room");
    else if (posix_spawn(writer, "/proc/self/exe", NULL, NULL, command, environ) != 0)
        tell_of_missed_snapshot("no process could be started for it");
    else
        last_number++;
}

static void push(struct watched_lane *lane, struct event start)
{
    lane->starts = grown(lane->starts, lane->depth, sizeof start);
    lane->starts[lane->depth++] = start;
}

static void take_up(struct watched_lane *lane, const struct spool *spool, const struct event *event)
{
    size_t fixed_bytes = offsetof(struct restatement, starts);
    const struct record *starts =
        (const struct record *)((const char *)event->payload + fixed_bytes);
    for (lane->depth = 0; lane->depth < event->first && lane->depth < DEEPEST_NESTING;) {
        bool is_restated = fixed_bytes + (lane->depth + 1) * SLOT_BYTES <= event->payload_bytes;
        push(lane,
             is_restated ? event_of(&starts[lane->depth], spool->session) : (struct event){0});
    }
}

static void judge_return(struct watched_lane *lane, struct spool *spool, const struct event *end)
{
    const struct event *start = &lane->starts[--lane->depth];
    uint64_t duration_ns = end->time_ns > start->time_ns ? end->time_ns - start->time_ns : 0;
    bool has_failed = end->first;
    if ((duration_ns <= least_slow_ns && !has_failed) || end->type == RECORD_ABANDON ||
        !start->type || end->time_ns < quiet_until_ns)
        return;
    if (chunk_lane_was_overtaken(&lane->reader, spool))
        return;
    uint64_t slow_ns = slow_ns_of(start);
    if (slow_ns != NO_RULE_NS && (has_failed || duration_ns > slow_ns))
        take_snapshot(spool, has_failed ? "failed" : "slow", start->time_ns,
                      start->time_ns + duration_ns);
}

static void look_at(struct watched_lane *lane, struct spool *spool, uint64_t until_ns)
{
    struct event event = {0};
    do {
        while (event.time_ns <= until_ns && lane_reader_next(&lane->reader, spool, &event)) {
            if (event.type <= RECORD_OCALL_SERVED)
                push(lane, event);
            else if ((event.type <= RECORD_ABANDON || event.type == RECORD_OCALL_RETURN) &&
                     lane->depth)
                judge_return(lane, spool, &event);
            else if (event.type == RECORD_THREAD)
                lane->depth = 0;
            else if (event.type == RECORD_RESTATED)
                take_up(lane, spool, &event);
        }
    } while (event.time_ns <= until_ns && chunk_lane_was_overtaken(&lane->reader, spool));
    lane->reader.passed_count = 0;
}

bool triggers_look(struct spool *spool)
{
    const struct session_header *session = spool->session;
    if (!rules.count && trigger_rules_parse(&rules, session->snapshots.triggers))
        least_slow_ns = trigger_rules_slow_ns(&rules, NULL);
    find_idle_writer();
    if (!rules.count || last_number >= session->snapshots.limit)
        return false;
    tell_of_unmatched_rule();
    for (; lane_count < shared_lane_count(session); lane_count++) {
        lanes = grown(lanes, lane_count, sizeof *lanes);
        lanes[lane_count] = (struct watched_lane){0};
    }
    uint64_t now_ns = monotonic_ns();
    for (uint32_t number = 0; number < lane_count; number++) {
        const struct shared_lane *shared = &session->shared_lanes[number];
        if (!lanes[number].reader.source && shared->oldest_place && shared->kind == LANE_ROLLING)
            lanes[number].reader = chunk_lane_reader(spool, number);
        if (lanes[number].reader.source)
            look_at(&lanes[number], spool, now_ns);
    }
    return true;
}

void triggers_wait(void)
{
    for (pid_t *writer = writers; writer < writers + MOST_WRITERS; writer++)
        reap(writer, 0);
}

void triggers_close(void)
{
    for (uint32_t number = 0; number < lane_count; number++) {
        struct lane_reader *reader = &lanes[number].reader;
        lane_reader_move(reader, reader->segment, reader->position);
    }
    id_map_clear(&slow_ns_by_call);
}
