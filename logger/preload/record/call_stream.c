#include "call_stream.h"

#include "base/kernel.h"
#include "feature.h"

#define FARTHEST_JUMP_BYTES (8 * PAGE_BYTES)

static uint32_t unwritten_count(const struct lane *lane)
{
    return lane->depth - lane->written_depth;
}

/* Writes the starts of the open calls, and makes room for `more_records`. */
static bool catch_up(struct lane *lane, size_t more_records)
{
    uint32_t count = unwritten_count(lane);
    if (count > MOST_UNWRITTEN_CALLS || !thread_write_identity(lane) ||
        !lane_make_room(lane, 2 * (size_t)count + more_records))
        return false;
    for (uint32_t i = 0; i < count; i++)
        lane_append(lane, lane->unwritten[i]);
    lane->written_depth = lane->depth;
    return true;
}

static void close_innermost(struct lane *lane, struct record last)
{
    if (unwritten_count(lane) && !*session_hold && !catch_up(lane, 0))
        session_count_lost_event();
    if (!unwritten_count(lane)) {
        lane_append(lane, last);
        lane->written_depth--;
    }
    lane->depth--;
}

static bool is_on_signal_stack(void)
{
    stack_t stack = {0};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    return stack.ss_flags & SS_ONSTACK;
}

/* Closes the calls that longjmp or an exception has left. A frame far above theirs is taken to be
 * on another stack, a fibre's, and then they may yet return. */
static void abandon_calls_below(struct lane *lane, uintptr_t frame)
{
    if (is_inside_open_calls(lane, frame) || lane->depth >= FRAME_SLOTS ||
        frame - lane->frames[lane->depth] > FARTHEST_JUMP_BYTES || is_on_signal_stack())
        return;
    /* Nothing can jump into an enclave, so an ocall that was left takes its ecall with it. */
    while (!is_inside_open_calls(lane, frame))
        for (int i = 0; i < 2 && lane->depth; i++)
            close_innermost(lane, record_of(RECORD_ABANDON, monotonic_ns(), 0, 0));
}

void call_begin_slowly(uintptr_t frame, struct open_call *call, enum record_type type,
                       uint32_t enclave_entry, uint32_t subject)
{
    *call = (struct open_call){0};
    if (!session || session_is_closed()) {
        session_wait_while_closing();
        return;
    }
    struct lane *own = thread_own_lane();
    struct lane *lane = NULL;
    if (enclave_entry)
        lane = own && !own->is_writing ? own : thread_take_lane();
    if (!lane) {
        thread_lane = own;
        if (!*session_hold)
            session_count_lost_event();
        return;
    }

    begin_writing(lane);
    abandon_calls_below(lane, frame);
    bool is_wanted = !*session_hold || unwritten_count(lane) == MOST_UNWRITTEN_CALLS;
    bool is_written = is_wanted && catch_up(lane, 2);
    struct record start = record_of(type, clock_now_ns(&lane->clock), enclave_entry, subject);
    if (is_written) {
        lane_append(lane, start);
        lane->written_depth++;
    } else if (unwritten_count(lane) < MOST_UNWRITTEN_CALLS) {
        lane->unwritten[unwritten_count(lane)] = start;
    }
    *call = (struct open_call){lane, ++lane->depth, lane == own ? NULL : own};
    lane->frames[frame_slot(lane)] = frame;
    end_writing(lane);
}

void call_end_slowly(const struct open_call *call, enum record_type type, uint32_t status,
                     uint32_t aex_count)
{
    struct lane *lane = call->lane;
    /* The start may belong to another process: an ocall can fork. */
    if (lane->owner != thread_pointer() || lane->depth < call->depth)
        return;
    begin_writing(lane);
    uint64_t now_ns = clock_now_ns(&lane->clock);
    while (lane->depth > call->depth)
        close_innermost(lane, record_of(RECORD_ABANDON, now_ns, 0, 0));
    close_innermost(lane, record_of(type, now_ns, status, aex_count));
    end_writing(lane);
    if (call->interrupted) {
        thread_lane = call->interrupted;
        lane_release(lane);
    }
}

void call_note(enum record_type type, uint32_t first, uint32_t second)
{
    if (type == RECORD_SLEEP)
        TELL_FEATURES(ocall_sleeps);
    struct lane *lane = thread_own_lane();
    if (!lane || lane->is_writing || !lane->depth || (*session_hold && unwritten_count(lane)))
        return;
    begin_writing(lane);
    if (catch_up(lane, 1))
        lane_append(lane, record_of(type, clock_now_ns(&lane->clock), first, second));
    else
        session_count_lost_event();
    end_writing(lane);
}
