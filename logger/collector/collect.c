#include "collect.h"

#include "base/machine.h"
#include "budget.h"
#include "lost_trace.h"
#include "spool/counter_thread.h"
#include "spool/orphans.h"
#include "spool/paging_link.h"
#include "spool/room.h"
#include "store/store.h"
#include "store/turns.h"
#include "triggers.h"

#define POLL_NS 10000000
#define ROLLING_POLL_NS 50000000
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

static void close_store(void)
{
    triggers_close();
    store_close();
}

/* Stores every record made before now. A large backlog takes many turns, and the logger is served
 * between them. Returns false if the trace is lost. */
static bool catch_up(struct spool *spool)
{
    uint64_t until_ns = monotonic_ns();
    if (spool->session->keep_last_bytes)
        spool->session->last_turn_ns = until_ns;
    for (bool is_behind = true; is_behind;) {
        if (lost_trace_is_lost())
            return false;
        is_behind = store_take_turn(until_ns);
        if (!spool->is_read_only) {
            budget_renew(spool);
            room_keep(spool);
            orphans_free(spool);
        }
    }
    return true;
}

static int finish(struct spool *spool, const struct database *database, const char *trace_path)
{
    store_finish();
    int status = report_outcome(spool, database, trace_path);
    close_store();
    if (status == EXIT_SUCCESS && !spool->is_read_only)
        spool_end_session(spool);
    return status;
}

int collect_once(struct spool *spool, const char *trace_path)
{
    const struct database *database = store_open(spool, trace_path);
    if (!spool_has_writers(spool))
        return finish(spool, database, trace_path);
    catch_up(spool);
    int status = report_outcome(spool, database, trace_path);
    store_close();
    return status;
}

/* If this returns true it leaves the gate locked, so that no process can join any more. */
static bool last_writer_is_gone(struct spool *spool)
{
    if (spool_has_writers(spool))
        return false;
    triggers_look(spool);
    triggers_wait();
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
    bool has_trace = true;
    lost_trace_watch(spool);
    for (uint64_t retry_ns = 0;;) {
        uint32_t request = spool->session->flushes_requested;
        room_keep(spool);
        counter_thread_start_if_wanted(spool->session);
        bool is_asked = request != spool->session->flushes_done;
        if (!database && (is_asked || monotonic_ns() >= retry_ns))
            database = store_open(spool, trace_path);
        paging_link_flush(spool);
        if (is_asked || !turn_can_wait())
            has_trace = catch_up(spool);
        bool is_watching = has_trace && triggers_look(spool);
        if (!has_trace || last_writer_is_gone(spool))
            break;
        /* After a failure the store is opened again, and starts from the last commit. */
        bool has_failed = database && report_outcome(spool, database, trace_path) != EXIT_SUCCESS;
        bool must_give_way = spool->session->successor_waits;
        if (has_failed || must_give_way) {
            close_store();
            database = NULL;
            retry_ns = monotonic_ns() + RETRY_NS;
        }
        spool_answer_request(spool, request);
        if (must_give_way) {
            counter_thread_stop();
            triggers_wait();
            spool_show_life(spool, false);
            return;
        }
        bool has_little_to_do = spool->session->keep_last_bytes && !is_watching;
        spool_wait_for_request(spool, request, has_little_to_do ? ROLLING_POLL_NS : POLL_NS);
    }
    counter_thread_stop();
    paging_link_flush(spool);
    paging_link_close();
    if (has_trace) {
        finish(spool, database ? database : store_open(spool, trace_path), trace_path);
        spool_remove_if_ended(spool);
    } else {
        lost_trace_give_up(spool);
    }
    /* Answer future requests too: a process may ask just after it drops the writers' lock. */
    spool_answer_request(spool, spool->session->flushes_requested + UINT32_MAX / 4);
}
