#include "store.h"

#include "events.h"
#include "memory.h"
#include "method_trees.h"
#include "paging_rows.h"
#include "symbols.h"
#include "trace_file.h"

#include <string.h>
#include <unistd.h>

/* Per lane and transaction: few enough that lanes take turns, and that disk space is freed. */
#define MOST_RECORDS_PER_TURN 131072
#define MOST_LANES_WITHOUT_FILE 4096
#define RECORDS_PER_HEARTBEAT 4096
#define JOURNAL_SWITCH_ATTEMPTS 20
#define JOURNAL_SWITCH_PAUSE_US 10000

static const char progress_schema[] =
    "CREATE TABLE spool_lanes (number INTEGER PRIMARY KEY, segment, position, thread_id,"
    " open_calls, has_ended);"
    "CREATE TABLE spool_rows (key INTEGER PRIMARY KEY, row_id);"
    "CREATE INDEX spool_marks_by_time ON marks (time_ns);"
    "CREATE TABLE spool_trees (number INTEGER PRIMARY KEY, tree_id UNIQUE, stored_events);"
    "CREATE INDEX spool_threads_by_tid ON threads (process_id, tid);"
    "CREATE INDEX spool_enclaves_by_id ON enclaves (process_id, sgx_id);";

static const char drop_progress[] =
    "DROP TABLE IF EXISTS spool_lanes; DROP TABLE IF EXISTS spool_rows;"
    "DROP INDEX IF EXISTS spool_marks_by_time;"
    "DROP TABLE IF EXISTS spool_trees;"
    "DROP INDEX IF EXISTS spool_threads_by_tid; DROP INDEX IF EXISTS spool_enclaves_by_id;";

static void begin_spool(struct store *store)
{
    struct database *database = &store->database;
    const struct session_header *session = store->spool->session;
    database_run_script(database, drop_progress);
    database_run_script(database, progress_schema);
    trace_file_set_number(database, "spool", (int64_t)session->start_ns);
    trace_file_set_text(database, "state", "recording");
    trace_file_set_text(database, "clock", session->ns_per_tick_q32 ? "tsc" : "monotonic");
    if (session->started_paused && !SQL(database, TRACE_IS_PAUSED))
        SQL(database, "INSERT INTO marks VALUES (?, 'pause', NULL)", INT(session->start_ns));
}

struct store *store_open(struct spool *spool, const char *trace_path)
{
    struct store *store = allocate_zeroed(1, sizeof *store);
    struct database *database = &store->database;
    store->spool = spool;
    database_open(database, trace_path, SQLITE_OPEN_READWRITE);
    bool knows_spool = SQL(database, "SELECT value = ? FROM meta WHERE key = 'spool'",
                           INT(spool->session->start_ns));
    store->was_finished_before =
        knows_spool && SQL(database, "SELECT value = 'finished' FROM meta WHERE key = 'state'");
    if (store->was_finished_before)
        return store;

    SCOPED char *session_id = checked(strndup(spool->session->session_id, SESSION_ID_BYTES));
    if (!SQL(database, "SELECT value = ? FROM meta WHERE key = 'session'", TEXT(session_id)) &&
        !database_failed(database))
        strcpy(database->error, "it is another recording's trace");
    database_run_script(database, TRACE_RECORDING_PRAGMAS "BEGIN IMMEDIATE");
    if (!knows_spool)
        begin_spool(store);
    store->unreadable_events =
        (uint64_t)SQL(database, "SELECT row_id FROM spool_rows WHERE key = 0");
    method_trees_open(store);
    call_rows_open(&store->calls, database);
    database_run_script(database, "COMMIT");
    return store;
}

/* In the end the files know best, since the session's count may be damaged. */
static uint32_t final_lane_count(const struct spool *spool)
{
    uint32_t counted = spool->session->lane_count;
    uint32_t listed = spool_highest_lane(spool);
    return counted - listed <= MOST_LANES_WITHOUT_FILE ? counted : listed;
}

static void find_new_lanes(struct store *store, bool is_last_turn)
{
    uint32_t newest =
        is_last_turn ? final_lane_count(store->spool) : store->spool->session->lane_count;
    while (store->highest_lane < newest && store->highest_lane < MOST_SESSION_LANES) {
        store->lanes = grown(store->lanes, store->lane_count, sizeof *store->lanes);
        if (lane_reader_open(&store->lanes[store->lane_count], ++store->highest_lane,
                             &store->database))
            store->lane_count++;
    }
}

/* True if it stopped short of the records made before `until_ns`. */
static bool read_lane(struct store *store, struct lane_reader *lane, uint64_t until_ns)
{
    for (size_t count = 0; count < MOST_RECORDS_PER_TURN; count++) {
        const struct record *record = lane_reader_next(lane, store->spool);
        if (record)
            events_store(store, lane, record);
        else if (until_ns == UINT64_MAX && lane_reader_skip_damage(lane, store->spool))
            store->unreadable_events++; /* how much it held is unknown */
        else
            return false;
        if (count % RECORDS_PER_HEARTBEAT == 0)
            store->spool->session->collector_heartbeat++;
    }
    return lane->latest_ns < until_ns;
}

static int64_t lost_events(const struct store *store)
{
    return (int64_t)((store->spool->session->lost_events + store->unreadable_events) & INT64_MAX);
}

static void commit(struct store *store)
{
    struct database *database = &store->database;
    call_rows_flush(&store->calls);
    events_store_thread_names(store);
    paging_rows_tie_enclaves(store);
    for (size_t i = 0; i < store->lane_count; i++)
        lane_reader_save(&store->lanes[i], database);
    SQL(database,
        "INSERT INTO spool_rows VALUES (0, ?1) ON CONFLICT (key) DO UPDATE SET row_id = ?1"
        " WHERE row_id != ?1",
        INT(store->unreadable_events));
    SQL(database, "UPDATE meta SET value = ?1 WHERE key = 'lost_events' AND value != ?1",
        INT(lost_events(store)));
    database_run_script(database, "COMMIT");
    if (database_failed(database))
        return;

    method_trees_discard_stored(store);
    size_t kept = 0;
    for (size_t i = 0; i < store->lane_count; i++) {
        struct lane_reader *lane = &store->lanes[i];
        lane_reader_discard_stored(lane, store->spool);
        if (lane->has_ended)
            lane_reader_close(lane);
        else
            store->lanes[kept++] = *lane;
    }
    store->lane_count = kept;
}

static void store_until(struct store *store, uint64_t until_ns)
{
    for (bool is_behind = !store->was_finished_before;
         is_behind && !database_failed(&store->database);) {
        is_behind = false;
        database_run_script(&store->database, "BEGIN IMMEDIATE");
        find_new_lanes(store, until_ns == UINT64_MAX);
        for (size_t i = 0; i < store->lane_count; i++) {
            is_behind |= read_lane(store, &store->lanes[i], until_ns);
            store->spool->session->collector_heartbeat++;
        }
        if (!is_behind)
            method_trees_store(store, until_ns == UINT64_MAX);
        commit(store);
    }
}

void store_catch_up(struct store *store)
{
    uint32_t flushes = store->spool->session->flushes_requested;
    store->trees_are_wanted = flushes != store->flushes_seen;
    store->flushes_seen = flushes;
    store_until(store, monotonic_ns());
}

/* A plain file opens anywhere, a read-only folder included. A reader can prevent the switch. */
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

void store_finish(struct store *store)
{
    struct database *database = &store->database;
    /* Not bounded by the clock: the records may be from before the machine last started. */
    store_until(store, UINT64_MAX);
    if (!store->was_finished_before) {
        database_run_script(database, "BEGIN IMMEDIATE");
        paging_rows_forget_foreign_addresses(store);
        database_run_script(database, drop_progress);
        trace_file_set_number(database, "lost_events", lost_events(store));
        trace_file_set_text(database, "state", "finished");
        database_run_script(database, "COMMIT");
    }
    if (!database_failed(database))
        leave_write_ahead_mode(database);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->lane_count; i++)
        lane_reader_close(&store->lanes[i]);
    for (size_t i = 0; i < store->module_count; i++) {
        symbols_close(store->modules[i].symbols);
        free(store->modules[i].path);
    }
    const struct id_map *maps[] = {
        &store->enclaves,         &store->sites,        &store->functions,
        &store->images,           &store->named_tables, &store->named_functions,
        &store->module_positions, &store->places,       &store->epc_enclaves};
    for (size_t i = 0; i < sizeof maps / sizeof(struct id_map *); i++)
        free(maps[i]->slots);
    database_close(&store->database);
    call_rows_close(&store->calls);
    free(store->lanes);
    free(store->modules);
    free(store->new_names);
    free(store->trees);
    free(store);
}
