#include "store/measurements.h"

#include "store/table.h"

static void note(const char *topic, const char *method, const char *reason, bool was_requested)
{
    STORE_SQL("INSERT INTO measurements VALUES (?1, ?2, ?3) ON CONFLICT (topic) DO UPDATE"
              " SET method = ?2, reason = ?3 WHERE method IS NULL",
              TEXT(topic), TEXT(method), TEXT(reason));
    bool is_stored = database_changes(&store.database);
    /* The first version of the spool gave a reason even where nothing was requested. */
    if (is_stored && store.spool->session->magic != FIRST_SPOOL_MAGIC)
        STORE_SQL("REPLACE INTO meta VALUES (? || '_requested', ?)", TEXT(topic),
                  INT(was_requested));
}

void measurement_note(const char *topic, const char *method, const char *reason)
{
    note(topic, method, reason, true);
}

void measurement_note_unrequested(const char *topic, const char *how_to_ask)
{
    note(topic, NULL, how_to_ask, false);
}
