#include "spool/counter_thread.h"

#include "base/machine.h"

#include <pthread.h>

/* A longer step means that the thread was not running. */
#define STALL_NS 50000
/* Missed time is made up over about this long. One jump would give it all to a single call. */
#define CATCH_UP_NS 500000

static pthread_t thread;
static _Atomic bool is_running;

static void *count(void *context)
{
    struct session_header *session = context;
    uint64_t behind_ns = 0;
    for (uint64_t last_ns = monotonic_ns(); is_running;) {
        uint64_t now_ns = monotonic_ns();
        uint64_t step_ns = now_ns - last_ns;
        if (step_ns > STALL_NS) {
            session->counter_stalled_ns += step_ns;
            behind_ns += step_ns;
        } else if (behind_ns) {
            uint64_t made_up_ns = 1 + behind_ns * step_ns / CATCH_UP_NS;
            behind_ns -= made_up_ns < behind_ns ? made_up_ns : behind_ns;
        }
        atomic_store_explicit(&session->counter_ns, now_ns - behind_ns, memory_order_relaxed);
        last_ns = now_ns;
    }
    return NULL;
}

void counter_thread_start_if_wanted(struct session_header *session)
{
    if (!session->wants_counter || is_running)
        return;
    session->counter_start_ns = monotonic_ns();
    session->counter_stalled_ns = 0;
    is_running = true;
    if (pthread_create(&thread, NULL, count, session) != 0)
        is_running = false;
}

void counter_thread_stop(void)
{
    if (atomic_exchange(&is_running, false))
        pthread_join(thread, NULL);
}
