/* Reads the records of one lane, from one segment to the next.
 *
 * A segment is a chunk of the logger's (chunk_lanes.c) or a file of its own (file_lanes.c). */
#pragma once

#include "spool/spool.h"

/* A decoded record. The payload stays valid until the next record is read. */
struct event {
    enum record_type type; /* it keeps RECORD_HAS_PAYLOAD only if the payload's size is damaged */
    uint64_t time_ns;
    uint32_t first;
    uint32_t second;
    const void *payload;
    size_t payload_bytes;
};

struct lane_reader {
    const struct lane_source *source;
    uint32_t number;
    uint64_t segment;           /* a file's number, or a chunk's place */
    size_t position;            /* in slots */
    const struct record *slots; /* NULL until the segment is mapped */
    size_t slot_count;
    uint64_t *passed_segments; /* read to their end, and not yet discarded */
    size_t passed_count;
    uint32_t idle_turns;
    bool has_moved; /* since the caller last cleared this */
    bool has_ended;
    bool is_cut_short; /* its last records are missing */
    /* Earlier records were dropped. Only then is the next RECORD_RESTATED given to the caller. */
    bool is_after_gap;
};

struct lane_source {
    /* Maps the segment if need be, and sets `slot_count`. Returns false if it is not there. */
    bool (*map)(struct lane_reader *lane, const struct spool *spool);
    void (*unmap)(const struct lane_reader *lane);
    /* Moves to the segment after this one. */
    void (*advance)(struct lane_reader *lane, const struct spool *spool);
    /* Runs when there is no record to read. */
    void (*idle)(struct lane_reader *lane, const struct spool *spool);
    /* Call it when no writer is left and there is no next record. It returns true if the lane is
     * damaged there, as by a power cut or an unfinished copy, and moves on to what follows. */
    bool (*skip_damage)(struct lane_reader *lane, const struct spool *spool);
    void (*discard)(const struct lane_reader *lane, const struct spool *spool, uint64_t segment);
};

struct event event_of(const struct record *record, const struct session_header *session);

/* Returns false if there is no further record for now. */
bool lane_reader_next(struct lane_reader *lane, const struct spool *spool, struct event *event);

static inline uint64_t lane_reader_head(const struct lane_reader *lane)
{
    return lane->position < lane->slot_count
               ? __atomic_load_n(&lane->slots[lane->position].head, __ATOMIC_ACQUIRE)
               : 0;
}

/* Moves to the first record from here on in this segment, if there is one. */
bool lane_reader_find_record(struct lane_reader *lane, const struct spool *spool);

/* Leaves the segment, and goes on at this slot of another. */
void lane_reader_move(struct lane_reader *lane, uint64_t segment, size_t position);

/* Notes that the segment was read to its end. */
void lane_reader_pass(struct lane_reader *lane);

/* Gives up the segments that were passed. Commit their rows first. */
void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool);

void lane_reader_close(struct lane_reader *lane);
