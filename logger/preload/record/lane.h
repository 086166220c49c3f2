/* A lane is a stream of records in a chain of mapped files. A thread takes one for its life and
 * leaves it to the next, so files follow the number of threads alive, not of threads ever made. */
#pragma once

#include "base/clock.h"
#include "spool_format.h"

#include <stdbool.h>

#define MOST_UNWRITTEN_CALLS 32
#define FRAME_SLOTS 32
#define SPARE_RECORDS 2 /* the link to the next segment, and the end of the process */
#define PREFETCH_DISTANCE_RECORDS 16

#define KNOWN_ECALLS 8
#define MOST_LANES 32768

struct ecall_route {
    const void *ocall_table; /* the substitute */
    uint32_t enclave_entry;
    uint32_t site_entry;
};

/* This is what the lane remembers of an ecall; ecall_route.h says why. */
struct known_ecall {
    _Alignas(64) uintptr_t return_address;
    uintptr_t caller;
    uint64_t sgx_id;
    const void *ocall_table;
    struct ecall_route route;
    uint32_t caller_distance;
    int index;
    uint32_t generation;
};

struct lane {
    _Alignas(64) struct record *next;
    struct record *end;
    struct fast_clock clock;
    _Atomic uintptr_t owner; /* its thread's pointer, LANE_BORROWED, or 0 */
    uint32_t depth;          /* calls open on the thread */
    uint32_t written_depth;  /* the outer ones of them, whose starts are in the stream */
    bool is_writing;         /* so a signal handler has to take another lane */
    bool thread_is_written;  /* the stream says which thread its records belong to */

    uint32_t tid;
    uint32_t number; /* in the session, from 1; 0 until it has a file */
    uint32_t segment_count;
    struct record *segment;

    /* The starts of the other open calls, which began in a pause or while the disk was full. They
     * are written if recording goes on before they end, so that children keep their parents. */
    struct record unwritten[MOST_UNWRITTEN_CALLS];

    /* The stack frames of the open calls' hooks, by depth; see `frame_slot`. */
    uintptr_t frames[FRAME_SLOTS];

    struct known_ecall known_ecalls[KNOWN_ECALLS]; /* by index */
};

#define LANE_BORROWED 1

/* A forked child finds the pool zeroed, so that no lane is taken. */
extern INTERNAL struct lane_pool {
    _Atomic uint32_t used_count;
    struct lane lanes[MOST_LANES];
} * lane_pool;

/* Raising it makes every lane forget its known ecalls. */
extern INTERNAL _Atomic uint32_t known_ecall_generation;

/* Returns NULL if all are taken, or if there is no session. */
struct lane *lane_take(uintptr_t owner);
void lane_release(struct lane *lane);

/* Room for the return of every written call is held back, so a full disk never splits a pair. */
static inline bool lane_has_room(const struct lane *lane, size_t records)
{
    return (uintptr_t)lane->next +
               (lane->written_depth + records + SPARE_RECORDS) * sizeof(struct record) <=
           (uintptr_t)lane->end;
}

/* Moves on to a new segment if it must. Returns false if the disk refuses. */
bool lane_make_room(struct lane *lane, size_t records);

static inline void lane_append(struct lane *lane, struct record record)
{
    struct record *slot = lane->next++;
    /* This spares the runtime's next locked instruction a wait for the store's cache miss. */
    __builtin_prefetch(slot + PREFETCH_DISTANCE_RECORDS, 1);
    slot->first = record.first; /* NOLINT(*NullDereference): a lane with room has a segment */
    slot->second = record.second;
    __atomic_store_n(&slot->head, record.head, __ATOMIC_RELEASE);
}

/* Makes and maps a file of the spool, with its disk space claimed. Returns the address, or -errno.
 * The mapping holds the lock that shows the file to be alive. */
long lane_map_file(const char *name, size_t size_bytes, bool is_mostly_unused);

/* Makes room and appends. The payload may be of any size, and with 0 there is none. */
bool lane_write(struct lane *lane, struct record record, const void *payload, uint32_t size_bytes);

/* These write on a borrowed lane, for events that belong to no thread's stream. They use nothing
 * thread-local, so they are safe in any signal handler. The second counts a failure as a loss. */
bool lane_write_alone(struct record record, const void *payload, uint32_t size_bytes);
void lane_record_alone(struct record record);

/* Records a slow step of the logger's own that ends now, so that the analysis can discount it. */
void lane_record_stall(uint64_t start_ns);
