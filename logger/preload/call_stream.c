#include "call_stream.h"

#include "process.h"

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

void call_begin_slowly(struct open_call *call, enum record_type type, uint32_t enclave_entry,
                       uint32_t subject)
{
    *call = (struct open_call){0};
    if (session_is_closed()) {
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
    end_writing(lane);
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

void call_end_slowly(const struct open_call *call, enum record_type type, uint32_t status,
                     uint32_t aex_count)
{
    struct lane *lane = call->lane;
    /* The start may belong to another process: an ocall can fork. */
    if (!lane || lane->owner != thread_pointer() || lane->depth < call->depth)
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
