/* Writes the starts and returns of a thread's calls, in balance whatever happens in between.
 * The inline parts are the whole cost of an ordinary call: a clock reading and a store each. */
#pragma once

#include "base/compiler.h"
#include "session.h"
#include "threads.h"

/* The usual path takes calls to this depth, and leaves room for all their returns. */
#define USUAL_DEPTH 16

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

/* Deep calls share the slot that no depth needs: they must not spoil those of the outer calls. */
static inline uint32_t frame_slot(uint32_t depth)
{
    return depth <= FRAME_SLOTS ? depth : 0;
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
        uint32_t depth = lane->depth;
        /* Stacks grow down, so a call above the innermost open one cannot be inside it. */
        if (USUALLY(lane->next < lane->usual_end && !*session_hold && enclave_entry &&
                    depth < USUAL_DEPTH && HOOK_FRAME() < lane->frames[depth].address)) {
            lane->written_depth = lane->depth = ++depth;
            lane->frames[depth] = (struct open_frame){HOOK_FRAME(), lane->next};
            *call = (struct open_call){lane, depth, NULL};
            lane_append(lane, record_of(type, lane_now_ns(lane), enclave_entry, subject));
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
                lane->depth == depth && lane->written_depth == depth &&
                lane->next < lane->usual_end)) {
        begin_writing(lane);
        lane_append(lane, record_of(type, lane_now_ns(lane), status, aex_count));
        lane->written_depth = lane->depth = depth - 1;
        end_writing(lane);
        return;
    }
    if (lane)
        call_end_slowly(call, type, status, aex_count);
}

/* Records something that happens inside the thread's innermost call, if it is in one. */
void call_note(enum record_type type, uint32_t first, uint32_t second);
