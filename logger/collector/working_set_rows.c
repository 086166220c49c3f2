#include "working_set_rows.h"

#include "enclave_rows.h"
#include "process_rows.h"
#include "window_cause.h"

bool window_row_add(struct store *store, const struct record *record, uint64_t time_ns)
{
    static const char *const causes[] = {"start", "mark", "period", "signal", "end"};
    int64_t enclave_id = enclave_row(store, record->first).id;
    if (!enclave_id || record->second >= WINDOW_CAUSE_COUNT)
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
    if (enclave_id)
        SQL(&store->database, "INSERT INTO page_touches VALUES (?, ?, ?)", INT(enclave_id),
            INT(time_ns), INT(record->second));
    return enclave_id;
}
