/* The end of the process. No record depends on this: it only waits for the collector, so that the
 * trace is complete by the time that the program has exited. */
#include "base/kernel.h"
#include "record/feature.h"
#include "record/process.h"
#include "record/session.h"
#include "record/threads.h"

#include <stdlib.h>
#include <unistd.h>

static void end_process(int status, void *unused)
{
    (void)unused;
    if (runtime.sdk)
        runtime.sdk->process_ending();
    /* A child of vfork shares this memory, but is another process. */
    if (!process_is_announced() || process->pid != KERNEL(SYS_getpid))
        return;
    /* Without us the process would be gone now: no later signal or exit may change its status. */
    kernel_set_signal_mask(UINT64_MAX);
    if (!session_close()) {
        session_wait_while_closing();
        return;
    }
    session_stop_recording();
    TELL_FEATURES(process_ending);
    threads_record_names();
    struct record end =
        record_of(RECORD_PROCESS_END, monotonic_ns(), process->entry, (uint32_t)status & 0xff);
    struct lane *lane = thread_own_lane();
    if (lane && lane->segment && !lane->is_writing)
        lane_append(lane, end); /* room is held back, so a full disk does not look like a kill */
    else
        lane_record_alone(end);
    session_leave();
    session_note_left();
}

EXPORTED void _exit(int status)
{
    end_process(status, NULL);
    for (;;)
        KERNEL(SYS_exit_group, status);
}

EXPORTED void _Exit(int status) __attribute__((alias("_exit"), leaf, nothrow));

/* It is registered before main, so it runs after every destructor, which may still make ecalls. */
static __attribute__((constructor)) void watch_for_exit(void)
{
    on_exit(end_process, NULL);
}
