#include "window_timer.h"

#include "base/clock.h"
#include "base/next_symbol.h"
#include "base/options.h"
#include "base/warning.h"
#include "record/session.h"
#include "watch.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#define POLL_NS (10 * NS_PER_MS)
#define FIELDS_FROM_STATE_TO_THREAD_COUNT 17

static bool is_running;
static _Atomic uint64_t followed_phase_ns;

static void follow_phase(void)
{
    uint64_t phase_start_ns = session->phase_start_ns;
    if (phase_start_ns != followed_phase_ns)
        watch_begin_window(WINDOW_MARK, phase_start_ns);
    followed_phase_ns = phase_start_ns;
}

void window_timer_follow_phase(void)
{
    if (!watch_is_active() || session->phase_start_ns == followed_phase_ns)
        return;
    uint64_t signal_mask = lock_enter(&watch_lock);
    follow_phase();
    lock_leave(&watch_lock, signal_mask);
}

/* If main has left through pthread_exit, the process ends with its last thread. That must not wait
 * for ours. */
static bool is_last_thread(void)
{
    char status[512] = "";
    kernel_read_text("/proc/self/stat", status, sizeof status);
    const char *field = strrchr(status, ')');
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_THREAD_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field && strncmp(field, " 2 ", 3) == 0; /* the dead main thread counts */
}

static void *run(void *unused)
{
    KERNEL(SYS_prctl, PR_SET_NAME, "sgxperf-windows");
    uint64_t period_ns = options_get()->window_ns;
    uint64_t due_ns = period_ns ? monotonic_ns() + period_ns : UINT64_MAX;
    for (bool goes_on = true; goes_on;) {
        uint64_t now_ns = monotonic_ns();
        if (now_ns < due_ns)
            kernel_sleep(due_ns - now_ns < POLL_NS ? due_ns - now_ns : POLL_NS);
        bool is_alone = is_last_thread();
        lock_acquire(&watch_lock);
        follow_phase();
        if ((now_ns = monotonic_ns()) >= due_ns) {
            watch_begin_window(WINDOW_PERIOD, now_ns);
            due_ns = monotonic_ns() + period_ns; /* from now, so that the program gets its turn */
        }
        goes_on = is_running = watch_is_active() && !is_alone;
        lock_release(&watch_lock);
    }
    return unused;
}

void window_timer_start(void)
{
    __typeof__(&pthread_create) create = NEXT(pthread_create);
    uint64_t signal_mask = lock_enter(&watch_lock);
    bool was_running = is_running;
    is_running = true;
    lock_release(&watch_lock); /* the thread inherits the blocked signals */
    pthread_t thread;
    if (!was_running && create(&thread, NULL, run, NULL) == 0)
        pthread_detach(thread);
    else if (!was_running)
        WARN("cannot start a thread, so the working set has no periodic windows");
    kernel_set_signal_mask(signal_mask);
}

void window_timer_forget_after_fork(void)
{
    is_running = false;
}
