/* The table `signals`. */
#include "store/processes.h"

static bool add_signal(UNUSED struct lane *lane, const struct event *event)
{
    int64_t process_id = process_row(event->first);
    if (process_id)
        STORE_SQL("INSERT INTO signals VALUES (?, ?, ?, ?)", INT(process_id),
                  INT(event->second >> 8), INT(event->time_ns), INT(event->second & 0xff));
    return process_id;
}

REGISTER_TABLE(.handlers[RECORD_SIGNAL] = add_signal)
