/* The table `faults`. A program may handle millions, so a thread keeps its last of each signal. */
#include "store/processes.h"
#include "store/stacks.h"

static bool add_fault(UNUSED struct lane *lane, const struct event *event)
{
    int64_t process_id = process_row(event->first);
    struct stored_stack stack = {0};
    if (!process_id || (event->payload_bytes && !stack_store(event, &stack)))
        return false;
    /* A fault may have two records, one with its stack, and their lanes are read in any order. */
    STORE_SQL(
        "INSERT INTO faults VALUES (?, ?, ?, ?, ?) ON CONFLICT (process_id, tid, number)"
        " DO UPDATE SET time_ns = excluded.time_ns, stack_id = excluded.stack_id"
        " WHERE (excluded.time_ns, excluded.stack_id NOT NULL) > (time_ns, stack_id NOT NULL)",
        INT(process_id), INT(event->second >> 8), INT(event->time_ns), INT(event->second & 0xff),
        INT_OR_NULL(stack.id));
    return true;
}

REGISTER_TABLE(.handlers[RECORD_FAULT] = add_fault)
