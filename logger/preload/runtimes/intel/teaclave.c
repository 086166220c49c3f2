#include "teaclave.h"

#include "sync_hooks.h"

#include <string.h>

/* This layout is the same in Teaclave 1 and 2. */
struct marshalled_sync {
    int result;
    int *error;
    union {
        uint64_t tcs;
        const uint64_t *waiters;
    };
    union {
        uint64_t own_tcs;
        int waiter_count;
    };
};

enum sync_hook teaclave_sync_kind(const char *ocall_name)
{
    static const char *const names[] = {
        [SYNC_WAIT] = "u_thread_wait_event_ocall",
        [SYNC_SET] = "u_thread_set_event_ocall",
        [SYNC_SETWAIT] = "u_thread_setwait_events_ocall",
        [SYNC_SET_MULTIPLE] = "u_thread_set_multiple_events_ocall",
    };
    for (enum sync_hook kind = SYNC_WAIT; ocall_name && kind <= SYNC_SET_MULTIPLE; kind++)
        if (strcmp(ocall_name, names[kind]) == 0)
            return kind;
    return SYNC_UNNAMED;
}

void teaclave_note_sync(enum sync_hook kind, const void *marshalled)
{
    const struct marshalled_sync *sync = marshalled;
    if (!sync)
        return;
    if (kind == SYNC_SET || kind == SYNC_SETWAIT)
        sync_note(RECORD_WAKE, SYNC_UNNAMED, sync->tcs);
    if (kind == SYNC_WAIT || kind == SYNC_SETWAIT)
        sync_note(RECORD_SLEEP, SYNC_UNNAMED, kind == SYNC_WAIT ? sync->tcs : sync->own_tcs);
    for (int i = 0; kind == SYNC_SET_MULTIPLE && sync->waiters && i < sync->waiter_count; i++) {
        uint64_t waiter; /* the bridge packs its buffers, so they need not be aligned */
        memcpy(&waiter, (const char *)sync->waiters + (size_t)i * sizeof waiter, sizeof waiter);
        sync_note(RECORD_WAKE, SYNC_UNNAMED, waiter);
    }
}
