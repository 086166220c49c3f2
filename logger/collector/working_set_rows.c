#include "working_set_rows.h"

#include "enclave_rows.h"
#include "process_rows.h"
#include "window_cause.h"

/* 0 if its size is unknown or impossible. */
static int64_t page_count_of(struct store *store, int64_t enclave_id)
{
    return SQL(&store->database,
               "SELECT size_bytes / 4096 FROM enclaves WHERE id = ? AND size_bytes <= 4096 << 32",
               INT(enclave_id));
}

bool window_row_add(struct store *store, const struct record *record, uint64_t time_ns)
{
    static const char *const causes[] = {"start", "mark", "period", "signal", "end"};
    int64_t enclave_id = enclave_row(store, record->first).id;
    if (!enclave_id || record->second >= WINDOW_CAUSE_COUNT)
        return false;
    if (record->second < WINDOW_END && !page_count_of(store, enclave_id))
        return false;
    const char *failure = window_failure(record->second);
    SQL(&store->database, "INSERT INTO page_windows VALUES (?, ?, ?, ?)", INT(enclave_id),
        INT(time_ns), TEXT(record->second <= WINDOW_END ? causes[record->second] : "failure"),
        TEXT(failure));
    measurement_row_note(store, "working_set", failure ? NULL : "page faults", failure);
    return true;
}

bool touch_row_add(struct store *store, const struct record *record, uint64_t time_ns)
{
    int64_t enclave_id = enclave_row(store, record->first).id;
    if (record->second >= page_count_of(store, enclave_id))
        return false;
    SQL(&store->database, "INSERT INTO page_touches VALUES (?, ?, ?)", INT(enclave_id),
        INT(time_ns), INT(record->second));
    return true;
}
