#include "closing.h"

#include "base/clock.h"
#include "base/kernel.h"

#include <stdatomic.h>

#define POLL_NS (20 * NS_PER_MS)
/* Long enough for exit to finish; short enough not to hang an exit that needs the held thread. */
#define HOLD_AFTER_LEAVING_NS (200 * NS_PER_MS)

static _Atomic long closing_tid;
static _Atomic uint64_t left_ns;

bool session_close(void)
{
    long nobody = 0;
    return atomic_compare_exchange_strong(&closing_tid, &nobody, KERNEL(SYS_gettid));
}

bool session_is_closed(void)
{
    return closing_tid;
}

void session_note_left(void)
{
    left_ns = monotonic_ns();
}

void session_wait_while_closing(void)
{
    if (!closing_tid || closing_tid == KERNEL(SYS_gettid))
        return;
    while (!left_ns || monotonic_ns() < left_ns + HOLD_AFTER_LEAVING_NS)
        kernel_sleep(POLL_NS);
}
