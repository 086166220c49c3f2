/* Writes the starts and returns of a thread's calls, in balance whatever happens in between.
 * The inline parts are the whole cost of an ordinary call: a clock reading and a store each. */
#pragma once

#include "base/compiler.h"
#include "session.h"
#include "threads.h"

struct open_call {
    struct lane *lane; /* NULL if the call is not recorded */
    uint32_t depth;
    struct lane *interrupted; /* the thread's own, if a signal handler found it being written */
};

static inline void begin_writing(struct lane *lane)
{
    lane->is_writing = true;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void end_writing(struct lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst);
    lane->is_writing = false;
}

#define HOOK_FRAME() ((uintptr_t)__builtin_frame_address(0))

/* Deep calls share the slot that no depth needs: they must not spoil those of the outer calls.
 * It is a mask because a conditional makes the compiler split the hooks, at 5 to 10 ns an ecall. */
static inline uint32_t frame_slot(const struct lane *lane)
{
    return lane->depth & -(uint32_t)(lane->depth < FRAME_SLOTS);
}

/* Stacks grow down, so a call above the innermost open one cannot be inside it. */
static inline bool is_inside_open_calls(const struct lane *lane, uintptr_t frame)
{
    return !lane->depth || frame < lane->frames[frame_slot(lane)];
}

/* These handle every unusual case. `frame` is the hook's stack frame. */
void call_begin_slowly(uintptr_t frame, struct open_call *call, enum record_type type,
                       uint32_t enclave_entry, uint32_t subject);
void call_end_slowly(const struct open_call *call, enum record_type type, uint32_t status,
                     uint32_t aex_count);

static ALWAYS_INLINE void call_begin(struct open_call *call, enum record_type type,
                                     uint32_t enclave_entry, uint32_t subject)
{
    struct lane *lane = thread_own_lane();
    if (USUALLY(lane && !lane->is_writing)) {
        begin_writing(lane);
        if (USUALLY(!*session_hold && enclave_entry && lane->thread_is_written &&
                    lane->depth == lane->written_depth && lane_has_room(lane, 2) &&
                    is_inside_open_calls(lane, HOOK_FRAME()))) {
            lane->written_depth = ++lane->depth;
            lane->frames[frame_slot(lane)] = HOOK_FRAME();
            *call = (struct open_call){lane, lane->depth, NULL};
            lane_append(lane, record_of(type, clock_now_ns(&lane->clock), enclave_entry, subject));
            end_writing(lane);
            return;
        }
        end_writing(lane);
    }
    call_begin_slowly(HOOK_FRAME(), call, type, enclave_entry, subject);
}

static ALWAYS_INLINE void call_end(const struct open_call *call, enum record_type type,
                                   uint32_t status, uint32_t aex_count)
{
    struct lane *lane = call->lane;
    uint32_t depth = call->depth;
    if (USUALLY(lane && lane->owner == thread_pointer() && !call->interrupted &&
                lane->depth == depth && lane->written_depth == depth)) {
        begin_writing(lane);
        lane_append(lane, record_of(type, clock_now_ns(&lane->clock), status, aex_count));
        lane->written_depth = lane->depth = depth - 1;
        end_writing(lane);
        return;
    }
    if (lane)
        call_end_slowly(call, type, status, aex_count);
}

/* Records something that happens inside the thread's innermost call, if it is in one. */
void call_note(enum record_type type, uint32_t first, uint32_t second);
