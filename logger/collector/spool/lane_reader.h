/* Reads the records of one lane, from one segment file to the next. */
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

/* To begin, set the first four fields and zero the rest. */
struct lane_reader {
    uint32_t number;
    uint32_t segment;
    uint32_t oldest_segment;    /* that is still on disk */
    size_t position;            /* in slots */
    const struct record *slots; /* NULL until the segment is mapped */
    size_t slot_count;
    uint32_t idle_turns;
    bool has_moved; /* since the caller last cleared this */
    bool has_ended;
    bool is_cut_short; /* its last records are missing */
};

/* Returns false if there is no further record for now. */
bool lane_reader_next(struct lane_reader *lane, const struct spool *spool, struct event *event);

/* Call this when no writer is left and there is no next record. It returns true if the lane is
 * damaged there, as by a power cut or an unfinished copy, and moves on to what follows. */
bool lane_reader_skip_damage(struct lane_reader *lane, const struct spool *spool);

/* Deletes the segments that were read to their end. Commit their rows first. */
void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool);

void lane_reader_unmap(struct lane_reader *lane);
