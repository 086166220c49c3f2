#include "store/store.h"

#include "base/machine.h"
#include "store/lanes.h"
#include "store/trace_file.h"
#include "store/turns.h"
#include "symbols/modules.h"

#include <string.h>
#include <unistd.h>

#define RECORDS_PER_HEARTBEAT 4096
#define JOURNAL_SWITCH_ATTEMPTS 20
#define JOURNAL_SWITCH_PAUSE_US 10000

/* Loops over the tables that have set a field, as `table`. */
#define FOR_TABLES_WITH(field)                                                                     \
    for (const struct table *table = store.tables; table; table = table->next)                     \
        if (table->field)

static event_handler *handlers[UINT8_MAX + 1];
static bool was_finished_before;
static uint32_t flushes_seen;

static void drop_scratch(void)
{
    database_run_script(&store.database, "DROP TABLE IF EXISTS spool_rows");
    FOR_TABLES_WITH (drop_scratch)
        database_run_script(&store.database, table->drop_scratch);
}

static void begin_spool(struct database *database, const struct session_header *session)
{
    drop_scratch();
    /* It serves row_remember. Key 0 holds the count of unreadable events. */
    database_run_script(database, "CREATE TABLE spool_rows (key INTEGER PRIMARY KEY, row_id)");
    FOR_TABLES_WITH (create_scratch)
        database_run_script(database, table->create_scratch);
    trace_file_set(database, "spool", INT(session->start_ns));
    trace_file_set(database, "state", TEXT("recording"));
    trace_file_set(database, "clock", TEXT(session->ns_per_tick_q32 ? "tsc" : "monotonic"));
    trace_file_set(database, "clock_read_ns", INT(machine_clock_read_ns(session->ns_per_tick_q32)));
    FOR_TABLES_WITH (begin_spool)
        table->begin_spool();
}

const struct database *store_open(struct spool *spool, const char *trace_path)
{
    store.spool = spool;
    spool_read_errno = 0;
    struct database *database = &store.database;
    database_open(database, trace_path, SQLITE_OPEN_READWRITE);
    bool knows_spool =
        STORE_SQL("SELECT value = ? FROM meta WHERE key = 'spool'", INT(spool->session->start_ns));
    was_finished_before =
        knows_spool && STORE_SQL("SELECT value = 'finished' FROM meta WHERE key = 'state'");
    if (was_finished_before)
        return database;

    SCOPED char *session_id = checked(strndup(spool->session->session_id, SESSION_ID_BYTES));
    if (!STORE_SQL("SELECT value = ? FROM meta WHERE key = 'session'", TEXT(session_id)))
        database_fail(database, "it is another recording's trace");
    database_run_script(database, TRACE_RECORDING_PRAGMAS "BEGIN IMMEDIATE");
    if (!knows_spool)
        begin_spool(database, spool->session);
    store.unreadable_events = (uint64_t)STORE_SQL("SELECT row_id FROM spool_rows WHERE key = 0");
    flushes_seen = spool->session->flushes_requested - 1; /* the first turn counts as awaited */
    for (size_t type = 0; type < RECORD_HAS_PAYLOAD; type++)
        FOR_TABLES_WITH (handlers[type])
            handlers[type] = table->handlers[type];
    FOR_TABLES_WITH (open)
        table->open();
    database_run_script(database, "COMMIT");
    return database;
}

/* What was damaged may have been a call or a return, so which calls are open is now unknown. */
static void note_damage(struct lane *lane)
{
    store.unreadable_events++;
    lane->depth = 0;
}

static bool is_excused(struct lane *lane, const struct event *event)
{
    FOR_TABLES_WITH (excuses)
        if (table->excuses(lane, event))
            return true;
    return false;
}

void store_event(struct lane *lane, struct event *event)
{
    if (!is_possible(event->time_ns)) {
        store.unreadable_events++;
        event->time_ns = lane->latest_ns ? lane->latest_ns : store.spool->session->start_ns;
    }
    if (!handlers[event->type])
        note_damage(lane);
    else if (!handlers[event->type](lane, event) && !is_excused(lane, event))
        store.unreadable_events++;
}

/* Returns true if the lane's turn ended before it came to `until_ns`. */
static bool read_lane(struct lane *lane, uint64_t until_ns)
{
    size_t count = 0, most_count = turn_begin();
    for (; count < most_count; count++) {
        struct event event;
        if (lane_reader_next(&lane->reader, store.spool, &event))
            store_event(lane, &event);
        else if (until_ns == UINT64_MAX && !spool_read_errno &&
                 lane->reader.source->skip_damage(&lane->reader, store.spool))
            note_damage(lane);
        else
            break;
        if (count % RECORDS_PER_HEARTBEAT == 0)
            store.spool->session->collector_heartbeat++;
    }
    turn_end(count);
    return count == most_count && lane->latest_ns < until_ns;
}

static int64_t lost_events(void)
{
    return (int64_t)((store.spool->session->lost_events + store.unreadable_events) & INT64_MAX);
}

static void note_stop(const struct session_header *session)
{
    if (session->stop_cause && is_possible(session->stopped_ns))
        STORE_SQL("INSERT OR IGNORE INTO meta VALUES ('stopped_ns', ?), ('stopped_by', ?)",
                  INT(session->stopped_ns),
                  TEXT(session->stop_cause == STOPPED_BY_MAX_SIZE ? "max-size" : "disk"));
}

static void commit(void)
{
    FOR_TABLES_WITH (before_commit)
        table->before_commit();
    STORE_SQL("INSERT INTO spool_rows VALUES (0, ?1) ON CONFLICT (key) DO UPDATE SET row_id = ?1"
              " WHERE row_id != ?1",
              INT(store.unreadable_events));
    STORE_SQL("UPDATE meta SET value = ?1 WHERE key = 'lost_events' AND value != ?1",
              INT(lost_events()));
    note_stop(store.spool->session);
    if (spool_read_errno)
        database_fail(&store.database, "cannot read its spool: %s", strerror(spool_read_errno));
    database_run_script(&store.database, "COMMIT");
    if (!database_failed(&store.database))
        FOR_TABLES_WITH (after_commit)
            table->after_commit();
}

bool store_take_turn(uint64_t until_ns)
{
    if (was_finished_before || database_failed(&store.database))
        return false;
    bool is_last = until_ns == UINT64_MAX, is_behind = false;
    uint32_t flushes = store.spool->session->flushes_requested;
    database_run_script(&store.database, "BEGIN IMMEDIATE");
    size_t lane_count = 0;
    struct lane *lanes = lanes_list(is_last, &lane_count);
    for (size_t i = 0; i < lane_count; i++) {
        is_behind |= read_lane(&lanes[i], until_ns);
        store.spool->session->collector_heartbeat++;
    }
    if (!is_behind) {
        FOR_TABLES_WITH (caught_up)
            table->caught_up(is_last, is_last || flushes != flushes_seen);
        flushes_seen = flushes;
    }
    commit();
    return is_behind;
}

void store_catch_up(void)
{
    for (uint64_t now_ns = monotonic_ns(); store_take_turn(now_ns);) {
    }
}

/* Without a write-ahead log the trace opens anywhere, even in a read-only folder. An open reader
 * can prevent the switch, so it is tried several times. */
static void leave_write_ahead_mode(struct database *database)
{
    for (int attempt = 0; attempt < JOURNAL_SWITCH_ATTEMPTS; attempt++) {
        sqlite3_busy_timeout(database->connection, 0);
        if (sqlite3_exec(database->connection, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) !=
            SQLITE_BUSY)
            return;
        usleep(JOURNAL_SWITCH_PAUSE_US);
    }
}

void store_finish(void)
{
    struct database *database = &store.database;
    /* The clock sets no limit here: the records may be from before the last reboot. */
    while (store_take_turn(UINT64_MAX)) {
    }
    if (!was_finished_before) {
        database_run_script(database, "BEGIN IMMEDIATE");
        FOR_TABLES_WITH (finish)
            table->finish();
        drop_scratch();
        trace_file_set(database, "lost_events", INT(lost_events()));
        trace_file_set(database, "state", TEXT("finished"));
        database_run_script(database, "COMMIT");
    }
    if (!database_failed(database))
        leave_write_ahead_mode(database);
}

void store_close(void)
{
    database_close(&store.database);
    FOR_TABLES_WITH (close)
        table->close();
    caches_clear();
    modules_close();
}
