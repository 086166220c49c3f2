/* Follows one lane through its segments. */
#ifndef SGXPERF_LANE_READER_H
#define SGXPERF_LANE_READER_H

#include "database.h"
#include "spool.h"

#define MOST_SESSION_LANES (1 << 24)

struct started_call {
    int64_t id; /* 0 if it could not be stored */
    int64_t function_id;
    uint64_t start_ns;
};

struct lane_reader {
    uint32_t number;
    uint32_t segment;
    uint32_t oldest_segment; /* still on disk */
    size_t position;
    const struct record *records; /* NULL until the segment is mapped */
    size_t record_count;
    const void *payload; /* of the latest record */
    size_t payload_bytes;
    uint32_t idle_turns;
    bool has_moved; /* since the last save */
    bool has_ended;
    bool is_cut_short; /* its last records are missing */

    int64_t thread_id;
    uint64_t thread_start_ns;
    uint64_t latest_ns;
    struct started_call *open_calls;
    size_t depth;
};

/* Begins where the last commit left it. False if it had ended. */
bool lane_reader_open(struct lane_reader *lane, uint32_t number, struct database *database);

/* The next record, with its payload in `lane`; NULL if there is none for now. */
const struct record *lane_reader_next(struct lane_reader *lane, const struct spool *spool);

/* For when no writer is left, and there is no next record. True if the lane is damaged there, as
 * a power cut or an unfinished copy leaves it; it then goes on with what follows the damage. */
bool lane_reader_skip_damage(struct lane_reader *lane, const struct spool *spool);

void lane_reader_save(struct lane_reader *lane, struct database *database);

/* Deletes the segments whose records are committed. */
void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool);

void lane_reader_close(struct lane_reader *lane);

#endif
