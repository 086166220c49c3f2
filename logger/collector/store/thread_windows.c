#include "store/thread_windows.h"

#include "store/store.h"
#include "store/trace_file.h"

/* Entries have higher numbers in a rolling recording, so this key of spool_rows is free. */
#define FORGOTTEN_UNTIL_KEY 1
#define WINDOW_START "(SELECT value FROM meta WHERE key = 'window_start_ns')"

void thread_window_raise(int64_t thread_id, uint64_t start_ns)
{
    if (thread_id && store.spool->session->keep_last_bytes)
        STORE_SQL("INSERT INTO thread_windows VALUES (?1, ?2) ON CONFLICT (thread_id) DO UPDATE"
                  " SET start_ns = max(start_ns, ?2)",
                  INT(thread_id), INT(start_ns));
}

void window_raise(uint64_t start_ns)
{
    STORE_SQL("INSERT INTO meta VALUES ('window_start_ns', ?1) ON CONFLICT (key) DO UPDATE"
              " SET value = max(value, ?1)",
              INT(start_ns));
}

void window_forget_until(uint64_t time_ns)
{
    window_raise(time_ns);
    STORE_SQL("INSERT INTO spool_rows VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE"
              " SET row_id = max(row_id, ?2)",
              INT(FORGOTTEN_UNTIL_KEY), INT(time_ns));
}

static bool was_forgotten(struct lane *lane, const struct event *event)
{
    if (!store.spool->session->keep_last_bytes ||
        event->time_ns > (uint64_t)row_recall(FORGOTTEN_UNTIL_KEY))
        return false;
    thread_window_raise(lane->thread_id, event->time_ns + 1);
    return true;
}

static void store_restated(struct lane *lane, struct record record, const void *payload,
                           size_t payload_bytes)
{
    struct event event = event_of(&record, store.spool->session);
    event.payload = payload;
    event.payload_bytes = payload_bytes;
    if (event.type != RECORD_RESTATED)
        store_event(lane, &event);
}

/* The lane's earlier chunks are gone, so this takes up its thread and its open calls. */
static bool begin_window(struct lane *lane, const struct event *event)
{
    const struct restatement *state = event->payload;
    size_t fixed_bytes = offsetof(struct restatement, starts);
    if (!store.spool->session->keep_last_bytes || event->payload_bytes < fixed_bytes ||
        event->first > DEEPEST_NESTING)
        return false;
    window_raise(event->time_ns);
    if (!state->thread.head)
        return true;
    store_restated(lane, state->thread, &state->facts, sizeof state->facts);
    thread_window_raise(lane->thread_id, event->time_ns);
    const struct record *starts = (const struct record *)((const char *)state + fixed_bytes);
    for (size_t i = 0; i < (event->payload_bytes - fixed_bytes) / sizeof *starts; i++)
        store_restated(lane, starts[i], NULL, 0);
    /* Deeper calls are not restated, and so are lost. Their children go to the deepest that is. */
    if (lane->thread_id && event->first > lane->depth)
        store.unreadable_events += event->first - lane->depth;
    while (lane->depth < event->first)
        lane_open_call(lane, (struct started_call){0});
    return true;
}

static void note_rolling(void)
{
    if (store.spool->session->keep_last_bytes)
        trace_file_set(&store.database, "keep_last_bytes",
                       INT(store.spool->session->keep_last_bytes & INT64_MAX));
}

static void complete_windows(void)
{
    if (!store.spool->session->keep_last_bytes)
        return;
    database_run_script(&store.database,
                        "INSERT OR IGNORE INTO thread_windows SELECT id, " WINDOW_START
                        " FROM threads WHERE start_ns < " WINDOW_START ";"
                        "DELETE FROM thread_windows WHERE start_ns = 0;"
                        /* Of these, only some from before the window are left. */
                        "DELETE FROM signals WHERE time_ns < " WINDOW_START ";");
}

REGISTER_TABLE(.handlers[RECORD_RESTATED] = begin_window, .excuses = was_forgotten,
               .begin_spool = note_rolling, .finish = complete_windows)
