/* The table `marks`: phases, pauses and resumptions. */
#include "store/table.h"
#include "store/trace_file.h"

static bool add_mark(UNUSED struct lane *lane, const struct event *event)
{
    static const char *const kinds[] = {"phase", "pause", "resume"};
    if (event->first > MARK_RESUME)
        return false;
    SCOPED char *name = event->payload_bytes
                            ? checked(strndup(event->payload, event->payload_bytes))
                            : READ_ENTRY(event->second, ENTRY_TEXT, 0);
    /* Each forked worker repeats the marks made before the first enclave. */
    STORE_SQL("INSERT INTO marks SELECT ?1, ?2, ?3 WHERE NOT EXISTS"
              " (SELECT 1 FROM marks WHERE time_ns = ?1 AND kind = ?2 AND name IS ?3)",
              INT(event->time_ns), TEXT(kinds[event->first]), TEXT(name));
    return true;
}

static void add_opening_pause(void)
{
    const struct session_header *session = store.spool->session;
    if (session->started_paused && !STORE_SQL(TRACE_IS_PAUSED))
        STORE_SQL("INSERT INTO marks VALUES (?, 'pause', NULL)", INT(session->start_ns));
}

REGISTER_TABLE(.handlers[RECORD_MARK] = add_mark,
               .create_scratch = "CREATE INDEX spool_marks_by_time ON marks (time_ns)",
               .drop_scratch = "DROP INDEX IF EXISTS spool_marks_by_time",
               .begin_spool = add_opening_pause)
