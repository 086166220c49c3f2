/* The table `recorder_stalls`. */
#include "store/table.h"

static bool add_stall(UNUSED struct lane *lane, const struct event *event)
{
    STORE_SQL("INSERT INTO recorder_stalls VALUES (?, ?)", INT(event->time_ns), INT(event->first));
    return true;
}

REGISTER_TABLE(.handlers[RECORD_STALL] = add_stall)
