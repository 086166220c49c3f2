/* The table `page_windows`: the periods in which the working set is measured. */
#include "store/enclaves.h"
#include "store/measurements.h"
#include "window_cause.h"

static bool add_window(UNUSED struct lane *lane, const struct event *event)
{
    static const char *const causes[] = {"start", "mark", "period", "signal", "end"};
    int64_t enclave_id = enclave_row(event->first).id;
    if (!enclave_id || event->second >= WINDOW_CAUSE_COUNT)
        return false;
    if (event->second < WINDOW_END && !enclave_page_count(enclave_id))
        return false;
    const char *failure = window_failure(event->second);
    STORE_SQL("INSERT INTO page_windows VALUES (?, ?, ?, ?)", INT(enclave_id), INT(event->time_ns),
              TEXT(event->second <= WINDOW_END ? causes[event->second] : "failure"), TEXT(failure));
    measurement_note("working_set", failure ? NULL : "page faults", failure);
    return true;
}

REGISTER_TABLE(.handlers[RECORD_PAGE_WINDOW] = add_window)
