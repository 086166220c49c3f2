/* The table `sync_events`: the sleeps and wake-ups of the SDK's locks. */
#include "runtimes/runtime.h"
#include "store/functions.h"
#include "store/lanes.h"

static bool add_sync_event(struct lane *lane, const struct event *event)
{
    struct started_call call = innermost_call(lane);
    uint32_t hook = event->second >> 24;
    if (!call.id || hook >= SYNC_HOOK_COUNT)
        return false;
    STORE_SQL("INSERT INTO sync_events VALUES (?, ?, ?, ?)", INT(call.id),
              INT(never_backwards(lane, event->time_ns)), INT(event->type == RECORD_WAKE),
              INT((uint64_t)(event->second & 0xffffff) << 32 | event->first));
    function_name_if_nameless(call.function_id, sync_ocall_name(hook));
    return true;
}

REGISTER_TABLE(.handlers[RECORD_SLEEP] = add_sync_event, .handlers[RECORD_WAKE] = add_sync_event)
