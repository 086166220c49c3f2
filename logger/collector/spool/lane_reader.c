#include "spool/lane_reader.h"

#include "base/memory.h"

/* Version 1 of the spool stored no sizes: three types had a payload of a fixed size. */
static size_t first_version_payload_slots(enum record_type type)
{
    if (type == RECORD_THREAD || type == RECORD_THREAD_NAME)
        return 2;
    return type == RECORD_PAGING ? 3 : 0;
}

struct event event_of(const struct record *record, const struct session_header *session)
{
    /* A record holds the low 56 bits of its time, which is within a year of this moment. */
    uint64_t near_ns = session->keep_last_bytes ? session->last_turn_ns : session->start_ns;
    uint64_t head = record->head;
    int64_t later_ns = (int64_t)((head & ~(uint64_t)0xff) - (near_ns << 8)) >> 8;
    return (struct event){
        head & 0xff, near_ns + (uint64_t)later_ns, record->first, record->second, record + 1, 0};
}

/* Finds the payload of the lane's next record, and returns how many slots both take. */
static size_t decode_payload(struct lane_reader *lane, const struct spool *spool,
                             struct event *event)
{
    if (!spool_has_chunks(spool)) {
        event->payload_bytes = first_version_payload_slots(event->type) * SLOT_BYTES;
        return 1 + event->payload_bytes / SLOT_BYTES;
    }
    lane->source->map(lane, spool); /* the segment may have grown for it */
    if (lane->position + 1 >= lane->slot_count)
        return 1;
    struct payload_header header = *(const struct payload_header *)event->payload;
    if (header.size_bytes != ~header.inverted_size)
        return 1;
    event->type -= RECORD_HAS_PAYLOAD;
    event->payload = (const struct payload_header *)event->payload + 1;
    event->payload_bytes = header.size_bytes;
    return 1 + payload_slots(event->payload_bytes);
}

bool lane_reader_next(struct lane_reader *lane, const struct spool *spool, struct event *event)
{
    while (lane_reader_head(lane) || (lane->source->map(lane, spool) && lane_reader_head(lane))) {
        const struct record *record = &lane->slots[lane->position];
        *event = event_of(record, spool->session);
        bool is_plain = !(event->type & RECORD_HAS_PAYLOAD) && spool_has_chunks(spool);
        size_t length = is_plain ? 1 : decode_payload(lane, spool, event);
        if (lane->position + length > lane->slot_count)
            break;
        lane->has_moved = true;
        lane->position += length;
        /* A segment's real last record has no time and nothing after it. Any other is damage. */
        if (record->head == RECORD_NEXT_SEGMENT && !lane_reader_head(lane)) {
            lane_reader_pass(lane);
            lane->source->advance(lane, spool);
        } else if (event->type != RECORD_RESTATED || lane->is_after_gap ||
                   !spool->session->keep_last_bytes) {
            lane->is_after_gap = false;
            return true;
        }
    }
    lane->source->idle(lane, spool);
    return false;
}

bool lane_reader_find_record(struct lane_reader *lane, const struct spool *spool)
{
    if (!lane->source->map(lane, spool))
        return false;
    while (lane->position < lane->slot_count && !lane_reader_head(lane))
        lane->position++;
    return lane_reader_head(lane);
}

void lane_reader_move(struct lane_reader *lane, uint64_t segment, size_t position)
{
    if (lane->slots)
        lane->source->unmap(lane);
    lane->slots = NULL;
    lane->slot_count = 0;
    lane->segment = segment;
    lane->position = position;
}

void lane_reader_pass(struct lane_reader *lane)
{
    lane->passed_segments =
        grown(lane->passed_segments, lane->passed_count, sizeof *lane->passed_segments);
    lane->passed_segments[lane->passed_count++] = lane->segment;
}

void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool)
{
    for (size_t i = 0; i < lane->passed_count && !spool->is_read_only; i++)
        lane->source->discard(lane, spool, lane->passed_segments[i]);
    lane->passed_count = 0;
}

void lane_reader_close(struct lane_reader *lane)
{
    lane_reader_move(lane, 0, 0);
    free(lane->passed_segments);
}
