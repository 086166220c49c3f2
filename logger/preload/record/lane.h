/* A lane as its process sees it (chunk_format.h). A thread takes one for its life and leaves it to
 * the next. */
#pragma once

#include "base/clock.h"
#include "spool_format.h"

#include <stdbool.h>

#define MOST_UNWRITTEN_CALLS 32
#define FRAME_SLOTS MOST_RESTATED_CALLS
#define MOST_HELD_RETURNS 256
#define SPARE_RECORDS 3 /* the end of the process, the link to the next chunk, and a zero */

#define STACK_ALIGNMENTS 4
#define DISTANCE_NOT_SOUGHT UINT32_MAX
#define DISTANCE_NOT_FOUND (UINT32_MAX - 1)

#define KNOWN_ECALLS 8
#define KNOWN_PLACES 8

struct ecall_route {
    const void *ocall_table; /* the substitute */
    uint32_t enclave_entry;
    uint32_t site_entry;
};

/* The lane remembers this much of an ecall; ecall_route.h says why. */
struct known_ecall {
    _Alignas(64) uintptr_t return_address;
    uintptr_t caller;
    uint64_t sgx_id;
    const void *ocall_table;
    struct ecall_route route;
    uint32_t caller_distance;
    int index;
    int plain_index; /* the same if nothing but the trace takes part in the ecall, else another */
};

/* What unwinding the stack has shown of a call; call_parents.h says why. */
struct known_place {
    uintptr_t key; /* its frame or, if it is nested, the distance to its parent's */
    uintptr_t stack_top;
    uint32_t subject;
    enum { IS_NESTED = 1, IS_ON_FIBRE, IS_ON_THREAD_STACK } kind;
};

/* It lies within one page, and what the usual call reads is in few cache lines. Those are away from
 * the page's start, whose cache sets the runtime's own page-aligned structures crowd. */
struct __attribute__((aligned(4096))) lane {
    /* Its `thread` says whose the stream's records are. The starts are of earlier chunks. */
    struct restatement state;

    /* The starts of the unwritten calls, which began in a pause or while the disk was full. They
     * are written if recording goes on before they end, so that children keep their parents. */
    struct record unwritten[MOST_UNWRITTEN_CALLS];

    /* A thread has a lane for each of its stacks that has calls open. They form a ring. */
    struct lane *sibling;  /* NULL while there is only one */
    uint32_t fibre_serial; /* the further lanes count as threads of their own; 0 in the first */
    uint32_t living_depth; /* see `call_find_parent` */

    _Alignas(64) struct record *next;
    struct record *usual_end;     /* a call may take the usual path until here; NULL forbids it */
    const _Atomic uint32_t *hold; /* a copy of `session_hold` */
    uint32_t depth;               /* calls open on the thread */
    bool is_writing;              /* so a signal handler has to take another lane */
    struct fast_clock clock;
    void *plain_ecall; /* the runtime's function, for the known ecalls that are plain */
    /* The `entry_distance` of a plain ecall depends only on how its frame is aligned. */
    uint32_t plain_entry_distances[STACK_ALIGNMENTS];

    /* The open calls, by depth; see `frame_slot`. */
    struct open_frame {
        uintptr_t address; /* of the hook's return address */
        const struct record *start;
        uint32_t ecall_enclave_entry; /* 0 for an ocall */
        /* From `address` down to where the runtime enters the enclave; 0 for a plain ecall. */
        uint32_t entry_distance;
    } frames[FRAME_SLOTS + 1];

    _Atomic uintptr_t owner;  /* its thread's pointer, LANE_BORROWED, or 0 */
    uint32_t unwritten_count; /* the inner open calls, whose starts are not in the stream */
    uint32_t owed_ends; /* of calls that have returned, while the stream still has them open */
    uint32_t tid;
    uint32_t known_place_count;
    struct shared_lane *shared;
    uint64_t place; /* of `chunk`, which is NULL until the lane has one */
    struct record *chunk;
    struct record *end; /* of the slots that are ready */
    size_t step_bytes;  /* how much was last made ready at once */
    char *windows[2];   /* a chunk is still mapped while the next is begun */

    /* The last reading; see cpu_readings.h. */
    struct cpu_readings {
        uint64_t due_ns; /* of the next, which is `interval_ns` after it */
        uint64_t cpu_ns;
        uint32_t interval_ns;
        uint32_t blockings;
        uint32_t preemptions;
    } cpu_readings;

    struct known_ecall known_ecalls[KNOWN_ECALLS]; /* by index */

    struct known_place known_places[KNOWN_PLACES];
};

_Static_assert(sizeof(struct lane) == 4096, "one more field doubles every thread's lane");

#define LANE_BORROWED 1

/* The first makes every lane forget its known ecalls, and raises the second. */
void lanes_forget_ecalls(void);
extern INTERNAL _Atomic uint32_t known_ecall_generation;

/* Call it once the session is joined. Returns false if there is no memory. */
bool lanes_start(void);

/* Says who this process is, as an owner in `struct shared_lane`. */
uint32_t lanes_owner(void);

/* Returns NULL if all are taken, or if there is no session. */
struct lane *lane_take(uintptr_t owner);
void lane_release(struct lane *lane);

/* Goes through the lanes that this process has ever had. Begin with NULL. */
struct lane *lane_after(const struct lane *lane);

/* Deep calls share the slot that no depth needs: they must not spoil those of the outer calls. */
static inline uint32_t frame_slot(uint32_t depth)
{
    return depth <= FRAME_SLOTS ? depth : 0;
}

static inline uint32_t lane_written_depth(const struct lane *lane)
{
    return lane->depth - lane->unwritten_count;
}

static inline bool lane_has_thread(const struct lane *lane)
{
    return lane->state.thread.head;
}

/* Room for the returns of written calls is held back, so a full disk never splits a pair. Returns
 * false if the disk refuses. */
bool lane_make_room(struct lane *lane, size_t records);

/* Now and then it reads the real clock, and looks whether the session has news. */
uint64_t lane_now_ns(struct lane *lane);

static inline void lane_append(struct lane *lane, struct record record)
{
    struct record *slot = lane->next++;
    slot->first = record.first; /* NOLINT(*NullDereference): a lane with room has a chunk */
    slot->second = record.second;
    __atomic_store_n(&slot->head, record.head, __ATOMIC_RELEASE);
}

/* Makes room and appends. With a size of 0 there is no payload. */
bool lane_write(struct lane *lane, struct record record, const void *payload, uint32_t size_bytes);

/* These write on a borrowed lane, for events that belong to no thread's stream. They use nothing
 * thread-local, so they are safe in any signal handler. The second counts a failure as a loss. */
bool lane_write_alone(struct record record, const void *payload, uint32_t size_bytes);
void lane_record_alone(struct record record);

/* The same, for a rare fact that a rolling recording must not drop with the calls around it. */
struct lane *lane_borrow_for_facts(void);
bool lane_write_fact(struct record record, const void *payload, uint32_t size_bytes);

/* Records a slow step of the logger's own that ends now, so that the analysis can discount it. */
void lane_record_stall(uint64_t start_ns);
