/* The lanes that may still grow. For each, the scratch table spool_lanes holds how far it was
 * read, and which thread and calls its next record belongs to. */
#pragma once

#include "store/table.h"

/* A restatement that claims more open calls is damaged. */
#define DEEPEST_NESTING (1 << 20)

/* spool_lanes stores these as they are, so the layout must stay for traces that are unfinished. */
struct started_call {
    int64_t id; /* 0 if it could not be stored */
    int64_t function_id;
    uint64_t start_ns;
};

struct ocall_stack {
    int64_t function_id; /* 0 if there is no stack */
    int64_t stack_id;
    uint32_t weight;
    const char *quality;
};

/* What has happened since the thread's processor time was last read; see long_stretches.h. A
 * collector that takes over begins at the next reading. */
struct stretches {
    uint64_t start_ns;   /* of the present stretch */
    uint64_t reading_ns; /* 0 if there is no reading to go by */
    uint64_t cpu_ns;
    int64_t thread_id;
    uint64_t shorter_ns; /* in stretches that are not long, but could hold a context switch */
    struct long_stretch *pending;
    size_t count;
};

struct lane {
    struct lane_reader reader;
    uint32_t key; /* in spool_lanes; those of chunks come after those of files */
    int64_t thread_id;
    uint64_t thread_start_ns;
    uint64_t latest_ns;
    struct stretches stretches;
    struct started_call *open_calls;
    size_t depth;
    /* An ocall's stack comes right before or after it. A collector that takes over just there
     * loses that one stack. */
    struct ocall_stack waiting_stack;
    struct started_call ended_call;
};

/* Looks for new lanes, and returns all that are open. The array holds until the next commit. */
struct lane *lanes_list(bool is_last_turn, size_t *count);

/* Returns how much the logger has written, or has room for, that is not stored yet. */
uint64_t lanes_unread_bytes(void);

static inline void lane_open_call(struct lane *lane, struct started_call call)
{
    lane->open_calls = grown(lane->open_calls, lane->depth, sizeof call);
    lane->open_calls[lane->depth++] = call;
}

/* Its id is 0 if no call is open. */
static inline struct started_call innermost_call(const struct lane *lane)
{
    return lane->depth ? lane->open_calls[lane->depth - 1] : (struct started_call){0};
}

/* The logger's clock can step back by some nanoseconds when it is resynchronised. */
static inline uint64_t never_backwards(struct lane *lane, uint64_t time_ns)
{
    if (time_ns > lane->latest_ns)
        lane->latest_ns = time_ns;
    return lane->latest_ns;
}
