#include "spool/chunk_lanes.h"

#include "spool/chunks.h"

static const struct shared_lane *shared_part(const struct lane_reader *lane,
                                             const struct spool *spool)
{
    return &spool->session->shared_lanes[lane->number];
}

static const struct chunk_header *header_of(const struct lane_reader *lane)
{
    return (const struct chunk_header *)lane->slots;
}

static bool map(struct lane_reader *lane, const struct spool *spool)
{
    if (!lane->slots)
        lane->slots = (const struct record *)chunk_map(spool, lane->number, lane->segment);
    size_t ready_slots = lane->slots ? header_of(lane)->ready_slots : 0;
    lane->slot_count = ready_slots < CHUNK_SLOTS ? ready_slots : CHUNK_SLOTS;
    return lane->slots;
}

static void unmap(const struct lane_reader *lane)
{
    chunk_unmap(header_of(lane), lane->segment);
}

static bool is_dropped(const struct lane_reader *lane, const struct spool *spool)
{
    atomic_thread_fence(memory_order_acquire);
    return spool->session->keep_last_bytes &&
           sequence_at(shared_part(lane, spool)->oldest_place) > sequence_at(lane->segment);
}

/* The sequence number is our own count, so a damaged link leads to no chunk rather than to a wrong
 * one. A reader that was overtaken stays on the dropped chunk, where it finds nothing more. */
static void advance(struct lane_reader *lane, const struct spool *spool)
{
    uint64_t next = place_of(sequence_at(lane->segment) + 1, chunk_at(header_of(lane)->next_place));
    if (is_dropped(lane, spool))
        lane->position = CHUNK_SLOTS;
    else
        lane_reader_move(lane, next, FIRST_RECORD_SLOT);
}

static void idle(struct lane_reader *lane, const struct spool *spool)
{
    (void)lane, (void)spool;
}

/* Says whether the session knows of records past the reader. */
static bool stops_early(const struct lane_reader *lane, const struct shared_lane *shared)
{
    if (!lane->slots)
        return lane->segment || shared->newest_place;
    uint64_t newest = sequence_at(shared->newest_place), own = sequence_at(lane->segment);
    return lane->position >= lane->slot_count || lane_reader_head(lane) || newest > own ||
           (newest == own &&
            (lane->slot_count < shared->ready_slots || lane->position < shared->released_slot));
}

static bool skip_damage(struct lane_reader *lane, const struct spool *spool)
{
    if (lane->is_cut_short)
        return false;
    lane->is_cut_short = stops_early(lane, shared_part(lane, spool));
    size_t end_position = lane->position;
    if (lane->slots && !lane_reader_head(lane) && lane_reader_find_record(lane, spool)) {
        lane->is_cut_short = false;
        return true;
    }
    lane->position = end_position; /* at the chunk's edge, a later collector would see damage */
    /* A writer that was killed may have begun a chunk and put nothing of its own there. */
    uint64_t sequence = sequence_at(lane->segment) + (lane->slots != NULL);
    for (uint64_t place; (place = chunks_find(spool, lane->number, sequence));) {
        sequence = sequence_at(place) + 1;
        lane_reader_move(lane, place, FIRST_RECORD_SLOT);
        struct lane_reader ahead = {.source = lane->source, .number = lane->number};
        lane_reader_move(&ahead, place, FIRST_RECORD_SLOT);
        struct event event;
        bool has_record =
            lane_reader_next(&ahead, spool, &event) || lane_reader_find_record(&ahead, spool);
        lane_reader_close(&ahead);
        if (has_record) {
            lane->is_cut_short = false;
            return true;
        }
    }
    bool is_damaged = lane->is_cut_short;
    lane->is_cut_short = true;
    return is_damaged;
}

static void discard(const struct lane_reader *lane, const struct spool *spool, uint64_t segment)
{
    (void)lane;
    chunk_free(spool, chunk_at(segment));
}

static void go_to_oldest(struct lane_reader *lane, const struct spool *spool)
{
    const struct shared_lane *shared = shared_part(lane, spool);
    uint64_t place = shared->oldest_place;
    if (place && !(spool->session->keep_last_bytes && shared->kind == LANE_ROLLING))
        place = place_of(1, chunk_at(place));
    lane_reader_move(lane, place, FIRST_RECORD_SLOT);
    lane->is_after_gap = sequence_at(place) > 1;
}

struct lane_reader chunk_lane_reader(const struct spool *spool, uint32_t number)
{
    static const struct lane_source chunks = {map, unmap, advance, idle, skip_damage, discard};
    struct lane_reader lane = {.source = &chunks, .number = number};
    go_to_oldest(&lane, spool);
    return lane;
}

bool chunk_lane_was_overtaken(struct lane_reader *lane, const struct spool *spool)
{
    bool was_overtaken = is_dropped(lane, spool);
    if (was_overtaken)
        go_to_oldest(lane, spool);
    return was_overtaken;
}

uint64_t chunk_lane_unread_bytes(const struct lane_reader *lane, const struct spool *spool)
{
    const struct shared_lane *shared = shared_part(lane, spool);
    uint64_t written = sequence_at(shared->newest_place) * CHUNK_SLOTS +
                       (shared->ready_slots ? shared->ready_slots : CHUNK_SLOTS);
    uint64_t read = sequence_at(lane->segment) * CHUNK_SLOTS + lane->position;
    return written > read ? (written - read) * SLOT_BYTES : 0;
}
