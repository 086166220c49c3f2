#include "closing.h"

#include "base/clock.h"
#include "base/confinement.h"
#include "base/signal_action.h"

#include <stdatomic.h>
#include <stdlib.h>

#define POLL_NS (20 * NS_PER_MS)
/* Long enough for exit to finish; short enough not to hang an exit that needs a held thread, which
 * may own one of libc's locks. */
#define HOLD_AFTER_LEAVING_NS (200 * NS_PER_MS)

/* glibc keeps this signal for setuid, and so lets no thread block it. */
#define STOP_SIGNAL 33

/* glibc has had it since 2.32. */
extern const char __libc_single_threaded __attribute__((weak));

static _Atomic bool is_exiting;
static _Atomic long closing_tid;
static _Atomic uint64_t left_ns;

/* As a destructor it comes before those of the libraries that the program was linked with. As an
 * exit handler it comes before those of a runtime that was loaded later. */
static __attribute__((destructor)) void note_exit(void)
{
    is_exiting = true;
}

void exit_watch_for_beginning(void)
{
    (void)atexit(note_exit);
}

bool exit_has_begun(void)
{
    return is_exiting;
}

static bool must_hold(void)
{
    return !left_ns || monotonic_ns() < left_ns + HOLD_AFTER_LEAVING_NS;
}

static void hold(void)
{
    while (must_hold())
        kernel_sleep(POLL_NS);
}

/* No list of threads is needed. The kernel gives a process's signal to a thread that does not block
 * it, and a stopped thread blocks them all. Each stops two more, and the last signals stay pending.
 */
static void stop_two_threads(void)
{
    for (int i = 0; i < 2; i++)
        KERNEL(SYS_kill, KERNEL(SYS_getpid), STOP_SIGNAL);
}

/* Handlers may interrupt enclave code, where in simulation mode nothing thread-local works. */
static void on_stop_signal(int number)
{
    (void)number;
    if (must_hold())
        stop_two_threads();
    hold();
}

/* A thread may trip over what a destructor has freed before the stop signal reaches it. */
static void on_crash(int number)
{
    hold();
    signal_action_set(number, SIG_DFL);
}

static void stop_other_threads(void)
{
    if (&__libc_single_threaded && __libc_single_threaded)
        return;
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        signal_action_set(crashes[i], on_crash);
    /* A filter of the program's own may well forbid sending signals. */
    if (!confinement_was_seen() && signal_action_set(STOP_SIGNAL, on_stop_signal))
        stop_two_threads();
}

bool session_close(void)
{
    long nobody = 0;
    if (!atomic_compare_exchange_strong(&closing_tid, &nobody, KERNEL(SYS_gettid)))
        return false;
    stop_other_threads();
    return true;
}

bool session_is_closed(void)
{
    return closing_tid;
}

bool session_is_closed_by_this_thread(void)
{
    return closing_tid && closing_tid == KERNEL(SYS_gettid);
}

void session_note_left(void)
{
    left_ns = monotonic_ns();
}

void session_wait_while_closing(void)
{
    if (closing_tid && !session_is_closed_by_this_thread())
        hold();
}
