/* The table `aex_events`. */
#include "store/lanes.h"

static bool add_aex(struct lane *lane, const struct event *event)
{
    if (lane->thread_id)
        STORE_SQL("INSERT INTO aex_events VALUES (?, ?, ?)", INT(lane->thread_id),
                  INT_OR_NULL(innermost_call(lane).id), INT(never_backwards(lane, event->time_ns)));
    return lane->thread_id;
}

REGISTER_TABLE(.handlers[RECORD_AEX] = add_aex)
