#include "collect.h"

#include "base/memory.h"
#include "spool/counter_thread.h"
#include "spool/paging_link.h"
#include "store/store.h"

#define POLL_NS 10000000
#define RETRY_NS 1000000000

/* Tells the session whether storing has failed, and why. Returns an exit status. */
static int report_outcome(struct spool *spool, const struct database *database,
                          const char *trace_path)
{
    if (database_failed(database))
        (void)snprintf(spool->session->collector_error, MESSAGE_BYTES, "cannot write to %.200s: %s",
                       trace_path, database->error);
    spool->session->collector_failing = database_failed(database);
    if (database->is_damaged)
        return EXIT_DAMAGED;
    return database_failed(database) ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int finish(struct spool *spool, const struct database *database, const char *trace_path)
{
    store_finish();
    int status = report_outcome(spool, database, trace_path);
    store_close();
    if (status == EXIT_SUCCESS && !spool->is_read_only)
        spool_end_session(spool);
    return status;
}

int collect_once(struct spool *spool, const char *trace_path)
{
    const struct database *database = store_open(spool, trace_path);
    if (!spool_has_writers(spool))
        return finish(spool, database, trace_path);
    store_catch_up();
    int status = report_outcome(spool, database, trace_path);
    store_close();
    return status;
}

/* If this returns true it leaves the gate locked, so that no process can join any more. */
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
    const struct database *database = NULL; /* NULL while the store is closed */
    for (;;) {
        uint32_t request = spool->session->flushes_requested;
        counter_thread_start_if_wanted(spool->session);
        if (!database)
            database = store_open(spool, trace_path);
        paging_link_flush(spool);
        store_catch_up();
        if (last_writer_is_gone(spool))
            break;
        /* After a failure the store is opened again, and starts from the last commit. */
        bool has_failed = report_outcome(spool, database, trace_path) != EXIT_SUCCESS;
        bool must_give_way = spool->session->successor_waits;
        if (has_failed || must_give_way) {
            store_close();
            database = NULL;
        }
        spool_answer_request(spool, request);
        if (must_give_way) {
            counter_thread_stop();
            return;
        }
        spool_wait_for_request(spool, request, has_failed ? RETRY_NS : POLL_NS);
    }
    counter_thread_stop();
    paging_link_flush(spool);
    paging_link_close();
    finish(spool, database, trace_path);
    spool_remove_if_ended(spool);
    /* Answer future requests too: a process may ask just after it drops the writers' lock. */
    spool_answer_request(spool, spool->session->flushes_requested + UINT32_MAX / 4);
}
