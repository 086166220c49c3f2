/* Writes the starts and returns of a thread's calls, in balance whatever happens in between.
 * The inline parts are the whole cost of an ordinary call: a clock reading and a store each. */
#pragma once

#include "base/compiler.h"
#include "session.h"
#include "threads.h"

/* The usual path takes calls to this depth, and leaves room for all their returns. */
#define USUAL_DEPTH 16

/* Where the running function's return address lies. */
#define RETURN_SLOT() ((const uintptr_t *)__builtin_frame_address(0) + 1)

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

/* These handle every unusual case. `frame` is where the hook's return address lies. */
void call_begin_slowly(uintptr_t frame, struct open_call *call, enum record_type type,
                       uint32_t enclave_entry, uint32_t subject);
void call_end_slowly(const struct open_call *call, enum record_type type, uint32_t status,
                     uint32_t aex_count);

/* Returns the thread's lane, marked as being written, or NULL. */
static ALWAYS_INLINE struct lane *begin_writing_own_lane(void)
{
    struct lane *lane = thread_lane;
    if (RARELY(!lane) || RARELY(lane->is_writing))
        return NULL;
    begin_writing(lane);
    return lane;
}

static ALWAYS_INLINE void append_at(struct lane *lane, struct record *slot, uint64_t head,
                                    uint64_t both_numbers)
{
    lane->next = slot + 1;
    memcpy(&slot->first, &both_numbers, sizeof both_numbers);
    __atomic_store_n(&slot->head, head, __ATOMIC_RELEASE);
}

static inline uint64_t numbers_of(uint32_t first, uint32_t second)
{
    return first | (uint64_t)second << 32;
}

static inline bool is_ecall(enum record_type type)
{
    return type == RECORD_ECALL || type == RECORD_ECALL_NO_SITE;
}

/* These two are the usual path. They change nothing and return false if the call is unusual. */
static ALWAYS_INLINE bool call_begin_quickly(struct lane *lane, uintptr_t frame,
                                             enum record_type type, uint64_t both_numbers)
{
    struct record *slot = lane->next;
    size_t depth = lane->depth;
    uint64_t now_ns;
    /* An ecall may come from another stack than the open calls. And stacks grow down, so a call
     * above the innermost open one cannot be inside it. */
    if (RARELY(slot >= lane->usual_end) || RARELY(*lane->hold) ||
        RARELY(depth >= (is_ecall(type) ? 1 : USUAL_DEPTH)) ||
        RARELY(frame >= lane->frames[depth].address) ||
        RARELY(!clock_read_quickly(&lane->clock, &now_ns)))
        return false;
    lane->frames[depth + 1] =
        (struct open_frame){frame, slot, is_ecall(type) ? (uint32_t)both_numbers : 0, 0};
    lane->depth = (uint32_t)depth + 1;
    append_at(lane, slot, record_of(type, now_ns, 0, 0).head, both_numbers);
    return true;
}

static ALWAYS_INLINE bool call_end_quickly(uintptr_t frame, enum record_type type,
                                           uint64_t both_numbers)
{
    struct lane *lane = begin_writing_own_lane();
    if (RARELY(!lane))
        return false;
    struct record *slot = lane->next;
    size_t depth = lane->depth;
    uint64_t now_ns;
    if (RARELY(slot >= lane->usual_end) || RARELY(frame != lane->frames[depth].address) ||
        RARELY(!clock_read_quickly(&lane->clock, &now_ns))) {
        end_writing(lane);
        return false;
    }
    lane->depth = (uint32_t)depth - 1;
    append_at(lane, slot, record_of(type, now_ns, 0, 0).head, both_numbers);
    end_writing(lane);
    return true;
}

static ALWAYS_INLINE void call_begin(uintptr_t frame, struct open_call *call, enum record_type type,
                                     uint32_t enclave_entry, uint32_t subject)
{
    struct lane *lane = USUALLY(enclave_entry) ? begin_writing_own_lane() : NULL;
    if (USUALLY(lane)) {
        bool has_begun = call_begin_quickly(lane, frame, type, numbers_of(enclave_entry, subject));
        *call = (struct open_call){lane, lane->depth, NULL};
        end_writing(lane);
        if (USUALLY(has_begun))
            return;
    }
    call_begin_slowly(frame, call, type, enclave_entry, subject);
}

static ALWAYS_INLINE void call_end(uintptr_t frame, const struct open_call *call,
                                   enum record_type type, uint32_t status, uint32_t aex_count)
{
    if (USUALLY(call->lane) &&
        (RARELY(call->interrupted) ||
         RARELY(!call_end_quickly(frame, type, numbers_of(status, aex_count)))))
        call_end_slowly(call, type, status, aex_count);
}

/* A hook's own short path begins a call with `call_begin_quickly`, and returns this status. */
uint32_t end_plain_call_slowly(uint32_t status, struct lane *lane, uint32_t depth,
                               enum record_type type, uint32_t detail);

struct plain_call {
    struct lane *lane;
    uint32_t depth;
};

static ALWAYS_INLINE uint32_t end_plain_call(const struct plain_call *call, uintptr_t frame,
                                             enum record_type type, uint32_t status,
                                             uint32_t detail)
{
    if (USUALLY(call_end_quickly(frame, type, numbers_of(status, detail))))
        return status;
    return end_plain_call_slowly(status, call->lane, call->depth, type, detail);
}

/* Records something that happens inside the thread's innermost call, if it is in one. */
void call_note(enum record_type type, uint32_t first, uint32_t second);

/* The same for RECORD_SLEEP or RECORD_WAKE. */
static inline void call_note_sync(enum record_type type, enum sync_hook hook, uint64_t tcs_address)
{
    call_note(type, (uint32_t)tcs_address,
              (uint32_t)(tcs_address >> 32 & 0xffffff) | (uint32_t)hook << 24);
}

/* Records something that happens now, inside the thread's innermost call or outside any. */
void call_stream_write(enum record_type type, uint32_t first, uint32_t second, const void *payload,
                       uint32_t size_bytes);

/* Records the thread's processor time now. It gives the thread a lane, if it has none. */
void call_stream_read_cpu_time(void);
