/* How the logger's lanes lie in the spool's file `records`.
 *
 * The file is sparse, and cut into chunks. A lane is a chain of chunks with one writing thread at a
 * time. Lanes belong to the session and not to a process, so they follow the number of threads
 * alive, not of threads or processes ever made. A writer takes a free chunk by itself, and the
 * collector frees it when its rows are committed. In a rolling recording the writer takes the
 * oldest chunk of some lane instead, so it never depends on the collector. */
#ifndef SGXPERF_CHUNK_FORMAT_H
#define SGXPERF_CHUNK_FORMAT_H

#include <stdatomic.h>
#include <stdint.h>

#define SLOT_BYTES 16
#define CHUNK_BYTES ((uint64_t)32768)
#define CHUNK_SLOTS (CHUNK_BYTES / SLOT_BYTES)
#define CHUNK_NUMBER_BITS 20
#define MOST_CHUNKS (1 << CHUNK_NUMBER_BITS)
#define MOST_LANES 32768

/* The first chunks are used again and again, so everyone keeps them mapped. */
#define NEAR_CHUNKS 96

/* A place is a chunk's number in the file, and its sequence number in its lane. Sequences count
 * from 1, so 0 is no place. */
static inline uint64_t place_of(uint64_t sequence, uint32_t chunk)
{
    return sequence << CHUNK_NUMBER_BITS | chunk % MOST_CHUNKS;
}

static inline uint64_t sequence_at(uint64_t place)
{
    return place >> CHUNK_NUMBER_BITS;
}

static inline uint32_t chunk_at(uint64_t place)
{
    return place % MOST_CHUNKS;
}

/* Chunks are reused, so each says whose it is. */
static inline uint64_t chunk_label(uint32_t lane, uint64_t place)
{
    return sequence_at(place) * MOST_LANES + lane;
}

/* Records follow it. In a chunk that is full, the last one is RECORD_NEXT_SEGMENT. */
struct chunk_header {
    _Atomic uint64_t label;
    _Atomic uint64_t next_place; /* 0 until it is full */
    uint64_t filled_ns;
    _Atomic uint32_t ready_slots; /* these have disk space, and hold nothing from an earlier use */
};
#define FIRST_RECORD_SLOT (sizeof(struct chunk_header) / SLOT_BYTES)

enum lane_kind {
    LANE_UNUSED,
    LANE_STORED,  /* the collector reads it as it grows */
    LANE_ROLLING, /* it is read only for a snapshot, and at the end */
};

/* A lane's owner is a pid, or one of these. */
#define OWNER_FOREIGN (UINT32_MAX - 1) /* its pid is of another namespace, and so tells nothing */
#define OWNER_GONE UINT32_MAX          /* a process that has replaced itself by exec */

struct shared_lane {
    _Atomic uint32_t owner; /* 0 while the lane is free */
    _Atomic uint32_t kind;
    _Atomic uint64_t oldest_place; /* only a rolling lane's ever changes */
    _Atomic uint64_t newest_place;
    _Atomic uint64_t oldest_ns;     /* roughly, when the oldest chunk was written */
    _Atomic uint32_t spare_chunk;   /* taken and not yet linked, plus 1; or 0 */
    _Atomic uint16_t ready_slots;   /* of the newest chunk */
    _Atomic uint16_t released_slot; /* where the last owner stopped in it */
};

#endif
