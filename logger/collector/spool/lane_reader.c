#include "spool/lane_reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_TURNS_BETWEEN_CHECKS 25
#define MOST_SEGMENTS_SKIPPED 16

struct segment_name {
    char text[24];
};

static struct segment_name name_of(const struct lane_reader *lane, uint32_t segment)
{
    struct segment_name name;
    (void)snprintf(name.text, sizeof name.text, "%u.%u", lane->number, segment);
    return name;
}

void lane_reader_unmap(struct lane_reader *lane)
{
    if (lane->slots)
        munmap((void *)lane->slots, lane->slot_count * sizeof *lane->slots);
    lane->slots = NULL;
    lane->slot_count = 0;
}

/* A first segment has its final size once it holds a record; a later one, once it is announced. */
static bool map_segment(struct lane_reader *lane, const struct spool *spool, bool has_final_size)
{
    int file = openat(spool->folder, name_of(lane, lane->segment).text, O_RDONLY);
    if (file < 0)
        return false;
    uint64_t first_head = 0;
    struct stat status;
    if (pread(file, &first_head, sizeof first_head, 0) > 0 && (first_head || has_final_size) &&
        fstat(file, &status) == 0) {
        lane->slot_count = (size_t)status.st_size / sizeof *lane->slots;
        void *slots =
            mmap(NULL, lane->slot_count * sizeof *lane->slots, PROT_READ, MAP_SHARED, file, 0);
        lane->slots = slots == MAP_FAILED ? NULL : slots;
    }
    close(file);
    return lane->slots;
}

static uint64_t next_head(const struct lane_reader *lane)
{
    return lane->slots && lane->position < lane->slot_count
               ? __atomic_load_n(&lane->slots[lane->position].head, __ATOMIC_ACQUIRE)
               : 0;
}

/* The writer may add a last record just before it dies, so look again once its lock is gone. */
static void check_for_end(struct lane_reader *lane, const struct spool *spool)
{
    if (++lane->idle_turns % IDLE_TURNS_BETWEEN_CHECKS == 0 &&
        !spool_file_is_locked(spool, name_of(lane, lane->segment).text) && !next_head(lane))
        lane->has_ended = lane->has_moved = true;
}

/* Version 1 of the spool stored no sizes: three types had a payload of a fixed size. */
static size_t first_version_payload_slots(enum record_type type)
{
    if (type == RECORD_THREAD || type == RECORD_THREAD_NAME)
        return 2;
    return type == RECORD_PAGING ? 3 : 0;
}

/* Decodes the lane's next record, and returns how many slots it takes. */
static size_t decode(const struct lane_reader *lane, const struct session_header *session,
                     uint64_t head, struct event *event)
{
    const struct record *record = &lane->slots[lane->position];
    /* A record holds the low 56 bits of its time, which is within a year of the session's start. */
    int64_t since_start_ns = (int64_t)((head & ~(uint64_t)0xff) - (session->start_ns << 8)) >> 8;
    *event = (struct event){head & 0xff,   session->start_ns + (uint64_t)since_start_ns,
                            record->first, record->second,
                            record + 1,    0};
    if (session->magic == FIRST_SPOOL_MAGIC) {
        event->payload_bytes = first_version_payload_slots(event->type) * sizeof *record;
        return 1 + event->payload_bytes / sizeof *record;
    }
    const struct payload_header *header = event->payload;
    if (!(head & RECORD_HAS_PAYLOAD) || lane->position + 1 == lane->slot_count ||
        header->size_bytes != ~header->inverted_size)
        return 1;
    event->type -= RECORD_HAS_PAYLOAD;
    event->payload = header + 1;
    event->payload_bytes = header->size_bytes;
    return 1 + payload_slots(event->payload_bytes);
}

bool lane_reader_next(struct lane_reader *lane, const struct spool *spool, struct event *event)
{
    while (lane->slots || map_segment(lane, spool, lane->segment > 0)) {
        uint64_t head = next_head(lane);
        size_t length = head ? decode(lane, spool->session, head, event) : 0;
        if (!head || length > lane->slot_count - lane->position) {
            check_for_end(lane, spool);
            break;
        }
        lane->has_moved = true;
        lane->position += length;
        /* A segment's real last record has no time and nothing after it. Any other is damage. */
        if (head != RECORD_NEXT_SEGMENT || next_head(lane))
            return true;
        lane_reader_unmap(lane);
        lane->segment++;
        lane->position = 0;
    }
    return false;
}

/* Moves to the first record from here on in this segment, if there is one. */
static bool find_record(struct lane_reader *lane, const struct spool *spool)
{
    if (!lane->slots && !map_segment(lane, spool, true))
        return false;
    while (lane->position < lane->slot_count && !next_head(lane))
        lane->position++;
    return next_head(lane);
}

bool lane_reader_skip_damage(struct lane_reader *lane, const struct spool *spool)
{
    /* The paging recorder may outlast the writers. */
    if (lane->is_cut_short || spool_file_is_locked(spool, name_of(lane, lane->segment).text))
        return false;
    /* The logger never fills a segment, so a full one was cut short. The exception is the lane
     * of `sgxperf mark`, which is a single record. */
    bool is_at_edge =
        next_head(lane) || (lane->slot_count > 1 && lane->position >= lane->slot_count);
    lane->is_cut_short = lane->slots ? is_at_edge : lane->segment > 0;
    struct lane_reader ahead = {.number = lane->number,
                                .segment = lane->segment + is_at_edge,
                                .position = is_at_edge ? 0 : lane->position};
    for (int skipped = 0; !find_record(&ahead, spool); skipped++) {
        lane_reader_unmap(&ahead);
        if (skipped == MOST_SEGMENTS_SKIPPED)
            return lane->is_cut_short;
        ahead.segment++;
        ahead.position = 0;
    }
    lane_reader_unmap(lane);
    lane->segment = ahead.segment;
    lane->position = ahead.position;
    lane->slots = ahead.slots;
    lane->slot_count = ahead.slot_count;
    lane->is_cut_short = false;
    return true;
}

void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool)
{
    while (!spool->is_read_only && lane->oldest_segment < lane->segment + lane->has_ended)
        unlinkat(spool->folder, name_of(lane, lane->oldest_segment++).text, 0);
}
