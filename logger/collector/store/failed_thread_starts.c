/* The table `failed_thread_starts`. */
#include "store/lanes.h"

static bool add_failed_start(struct lane *lane, const struct event *event)
{
    int64_t call_id = innermost_call(lane).id;
    if (call_id)
        STORE_SQL("INSERT OR IGNORE INTO failed_thread_starts VALUES (?, ?)", INT(call_id),
                  INT(event->first));
    return call_id;
}

REGISTER_TABLE(.handlers[RECORD_THREAD_START_FAILED] = add_failed_start)
