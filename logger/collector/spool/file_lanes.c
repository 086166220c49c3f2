#include "spool/file_lanes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_TURNS_BETWEEN_CHECKS 25
#define MOST_SEGMENTS_SKIPPED 16
#define MOST_LANES_WITHOUT_FILE 4096

struct segment_name {
    char text[32];
};

static struct segment_name name_of(const struct lane_reader *lane, uint64_t segment)
{
    struct segment_name name;
    (void)snprintf(name.text, sizeof name.text, "%u.%" PRIu64, lane->number, segment);
    return name;
}

static void unmap(const struct lane_reader *lane)
{
    munmap((void *)lane->slots, lane->slot_count * SLOT_BYTES);
}

static bool map_file(struct lane_reader *lane, const struct spool *spool, bool has_final_size)
{
    if (lane->slots)
        return true;
    size_t size_bytes = 0;
    struct record *slots = spool_map_file(spool, name_of(lane, lane->segment).text, &size_bytes);
    if (slots && (size_bytes < SLOT_BYTES || (!slots->head && !has_final_size))) {
        munmap(slots, size_bytes);
        return false;
    }
    lane->slots = slots;
    lane->slot_count = slots ? size_bytes / SLOT_BYTES : 0;
    return slots;
}

/* A first segment has its final size once it holds a record; a later one, once it is announced.
 * A record may also be written just after the size was read, and before the mapping is. */
static bool map(struct lane_reader *lane, const struct spool *spool)
{
    if (lane->slots || lane->segment > 0)
        return map_file(lane, spool, true);
    if (!map_file(lane, spool, false))
        return false;
    lane_reader_move(lane, 0, lane->position);
    return map_file(lane, spool, true);
}

static void advance(struct lane_reader *lane, const struct spool *spool)
{
    (void)spool;
    lane_reader_move(lane, lane->segment + 1, 0);
}

static bool is_being_written(const struct lane_reader *lane, const struct spool *spool)
{
    return spool_file_is_locked(spool, name_of(lane, lane->segment).text);
}

/* The writer may add a last record just before it dies, so look again once its lock is gone. */
static void check_for_end(struct lane_reader *lane, const struct spool *spool)
{
    if (lane->slots && !lane->has_ended && ++lane->idle_turns % IDLE_TURNS_BETWEEN_CHECKS == 0 &&
        !is_being_written(lane, spool) && !lane_reader_head(lane)) {
        lane->has_ended = lane->has_moved = true;
        lane_reader_pass(lane);
    }
}

static bool skip_damage(struct lane_reader *lane, const struct spool *spool)
{
    /* The paging recorder may outlast the writers. */
    if (lane->is_cut_short || is_being_written(lane, spool))
        return false;
    /* No writer fills a segment, so a full one was cut short. The exception is the first version's
     * lane for a mark, which is a single record. */
    bool is_at_edge =
        lane_reader_head(lane) || (lane->slot_count > 1 && lane->position >= lane->slot_count);
    bool is_missing = lane->segment > 0 || lane->position > 0 ||
                      faccessat(spool->folder, name_of(lane, 0).text, F_OK, 0) != 0;
    lane->is_cut_short = lane->slots ? is_at_edge : is_missing;
    struct lane_reader ahead = file_lane_reader(lane->number);
    lane_reader_move(&ahead, lane->segment + is_at_edge, is_at_edge ? 0 : lane->position);
    int skipped = 0;
    while (!(map_file(&ahead, spool, true) && lane_reader_find_record(&ahead, spool)) &&
           skipped++ < MOST_SEGMENTS_SKIPPED)
        advance(&ahead, spool);
    bool is_found = lane_reader_head(&ahead);
    if (is_found) {
        lane_reader_move(lane, ahead.segment, ahead.position);
        map_file(lane, spool, true);
        lane->is_cut_short = false;
    }
    lane_reader_close(&ahead);
    return is_found || lane->is_cut_short;
}

static void discard(const struct lane_reader *lane, const struct spool *spool, uint64_t segment)
{
    unlinkat(spool->folder, name_of(lane, segment).text, 0);
}

struct lane_reader file_lane_reader(uint32_t number)
{
    static const struct lane_source files = {map,           unmap,       advance,
                                             check_for_end, skip_damage, discard};
    return (struct lane_reader){.source = &files, .number = number};
}

uint32_t file_lane_count(const struct spool *spool, uint32_t earlier_count, bool is_last_turn)
{
    uint32_t count = spool->session->lane_count;
    bool has_jumped = count - earlier_count > MOST_LANES_WITHOUT_FILE;
    uint32_t listed = is_last_turn || has_jumped ? spool_highest_lane(spool) : count;
    count = count - listed <= MOST_LANES_WITHOUT_FILE ? count : listed;
    return count < MOST_FILE_LANES ? count : MOST_FILE_LANES - 1;
}
