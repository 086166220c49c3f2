#include "collect.h"

#include "counter_thread.h"
#include "paging_link.h"
#include "store.h"

#include <stdio.h>

#define POLL_NS 10000000
#define RETRY_NS 1000000000

/* A failed store is dropped: the next one starts from the last commit. */
static bool drop_if_failed(struct store **store, const char *trace_path)
{
    struct session_header *session = (*store)->spool->session;
    bool has_failed = database_failed(&(*store)->database);
    if (has_failed) {
        (void)snprintf(session->collector_error, MESSAGE_BYTES, "cannot write to %.200s: %s",
                       trace_path, (*store)->database.error);
        store_close(*store);
        *store = NULL;
    }
    session->collector_failing = has_failed;
    return has_failed;
}

static bool finish(struct store *store, struct spool *spool, const char *trace_path)
{
    store_finish(store);
    if (drop_if_failed(&store, trace_path))
        return false;
    store_close(store);
    if (!spool->is_read_only)
        spool_end_session(spool);
    return true;
}

bool collect_once(struct spool *spool, const char *trace_path)
{
    struct store *store = store_open(spool, trace_path);
    if (!spool_has_writers(spool))
        return finish(store, spool, trace_path);
    store_catch_up(store);
    bool has_failed = drop_if_failed(&store, trace_path);
    store_close(store);
    return !has_failed;
}

/* Keeps the gate if it is true: from then on nobody can join. */
static bool last_writer_is_gone(struct spool *spool)
{
    if (spool_has_writers(spool))
        return false;
    spool_lock_gate(spool);
    if (!spool_has_writers(spool))
        return true;
    spool_unlock_gate(spool);
    return false;
}

void collect_until_done(struct spool *spool)
{
    const char *trace_path = spool->trace_path;
    struct store *store = NULL;
    for (;;) {
        uint32_t request = spool->session->flushes_requested;
        counter_thread_start_if_wanted(spool->session);
        if (!store)
            store = store_open(spool, trace_path);
        paging_link_flush(spool);
        store_catch_up(store);
        if (last_writer_is_gone(spool))
            break;
        bool has_failed = drop_if_failed(&store, trace_path);
        spool_answer_request(spool, request);
        if (spool->session->successor_waits) {
            counter_thread_stop();
            store_close(store);
            return;
        }
        spool_wait_for_request(spool, request, has_failed ? RETRY_NS : POLL_NS);
    }
    counter_thread_stop();
    paging_link_flush(spool);
    paging_link_close();
    finish(store, spool, trace_path);
    spool_remove_if_ended(spool);
    /* Far ahead, since a process may ask just after it has let go of the writers' lock. */
    spool_answer_request(spool, spool->session->flushes_requested + UINT32_MAX / 4);
}
