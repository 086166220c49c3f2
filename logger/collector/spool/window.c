#include "spool/window.h"

#include "base/machine.h"
#include "base/memory.h"
#include "spool/chunk_lanes.h"
#include "spool/chunks.h"

#define MOST_ATTEMPTS 8

static bool map(struct lane_reader *lane, const struct spool *spool)
{
    (void)spool;
    return lane->slots;
}

static void unmap(const struct lane_reader *lane)
{
    free((void *)lane->slots);
}

static void stay(struct lane_reader *lane, const struct spool *spool)
{
    (void)lane, (void)spool;
}

static bool skip_damage(struct lane_reader *lane, const struct spool *spool)
{
    (void)spool;
    bool is_damaged = lane->is_cut_short;
    lane->is_cut_short = false;
    return is_damaged;
}

static void discard(const struct lane_reader *lane, const struct spool *spool, uint64_t segment)
{
    (void)lane, (void)spool, (void)segment;
}

static const struct lane_source memory = {map, unmap, stay, stay, skip_damage, discard};

/* `start_ns` is raised to the time until which the lane's records were dropped. */
static struct lane_reader copy_lane(const struct spool *spool, uint32_t number, uint64_t end_ns,
                                    uint64_t *start_ns)
{
    struct lane_reader live = chunk_lane_reader(spool, number);
    struct record *slots = NULL;
    size_t count = 0, capacity = 0;
    /* The writer has linked all the chunks up to this one, so only damage stops a reader sooner. */
    uint64_t newest = sequence_at(spool->session->shared_lanes[number].newest_place);
    bool is_past_end;
    do {
        count = 0;
        is_past_end = false;
        for (struct event event; lane_reader_next(&live, spool, &event);) {
            if (event.type == RECORD_RESTATED && event.time_ns > *start_ns)
                *start_ns = event.time_ns;
            is_past_end = event.time_ns > end_ns;
            if (is_past_end)
                break;
            size_t length = 1 + (event.payload_bytes ? payload_slots(event.payload_bytes) : 0);
            if (count + length > capacity) {
                capacity += capacity / 4 + CHUNK_SLOTS;
                slots = checked(reallocarray(slots, capacity, SLOT_BYTES));
            }
            for (size_t left = length; left; left--)
                slots[count++] = live.slots[live.position - left];
        }
    } while (chunk_lane_was_overtaken(&live, spool));
    bool is_cut_short = !is_past_end && sequence_at(live.segment) < newest;
    lane_reader_close(&live);
    return (struct lane_reader){.source = &memory,
                                .number = number,
                                .slots = slots,
                                .slot_count = count,
                                .is_cut_short = is_cut_short,
                                .is_after_gap = true};
}

/* Asking every chunk is slow, so that is done only if the session's count cannot be right. */
static uint32_t lanes_in_use(const struct spool *spool)
{
    const struct session_header *session = spool->session;
    uint32_t count = shared_lane_count(session);
    for (uint32_t number = 0; number < count; number++)
        if (session->shared_lanes[number].kind == LANE_ROLLING)
            return count;
    return session->rolling_chunk_count ? chunks_lane_count(spool) : count;
}

static struct window copy_lanes(const struct spool *spool, uint64_t end_ns)
{
    const struct session_header *session = spool->session;
    struct window window = {.end_ns = end_ns};
    uint32_t count = session->keep_last_bytes ? lanes_in_use(spool) : 0;
    for (uint32_t number = 0; number < count; number++) {
        if (session->shared_lanes[number].kind != LANE_ROLLING)
            continue;
        window.lanes = grown(window.lanes, window.lane_count, sizeof *window.lanes);
        window.lanes[window.lane_count++] = copy_lane(spool, number, end_ns, &window.start_ns);
    }
    return window;
}

struct window window_copy(const struct spool *spool, uint64_t end_ns)
{
    struct window window = copy_lanes(spool, end_ns ? end_ns : monotonic_ns());
    /* If we were held up, a small window may have rolled past its end. A later one is then taken.
     */
    for (int attempt = 1; attempt < MOST_ATTEMPTS && window.start_ns >= window.end_ns; attempt++) {
        while (window.lane_count)
            lane_reader_close(&window.lanes[--window.lane_count]);
        free(window.lanes);
        window = copy_lanes(spool, monotonic_ns());
    }
    return window;
}
