#include "chunks.h"

#include "base/clock.h"
#include "session.h"
#include "spool_files.h"

#include <errno.h>

#define MOST_ATTEMPTS 8
/* The lanes that are quiet share this part of a rolling recording, which busy ones cannot take. */
#define PROTECTED_PART 4
#define FEW_LANES 16
#define CHUNKS_LEFT_FOR_FACTS 8

long chunk_view(uint32_t chunk, char **window)
{
    return spool_file_view(&records_file, chunk * CHUNK_BYTES, CHUNK_BYTES, window);
}

/* The lowest is taken, since it is likeliest to be mapped and cached. */
static bool take_free(struct shared_lane *lane)
{
    uint64_t count = session->records_room.size_bytes / CHUNK_BYTES;
    if (lane->kind == LANE_ROLLING)
        count = count > CHUNKS_LEFT_FOR_FACTS && !session->is_disk_tight
                    ? count - CHUNKS_LEFT_FOR_FACTS
                    : 0;
    for (uint32_t chunk = 0; chunk < count && chunk < MOST_CHUNKS;) {
        _Atomic uint64_t *word = &session->taken_chunks[chunk / 64];
        uint64_t free_bits = ~*word, lowest_bit = free_bits & -free_bits;
        uint32_t found = chunk + (free_bits ? (uint32_t)__builtin_ctzll(free_bits) : 64);
        if (!free_bits || found >= count) {
            chunk += 64;
        } else if (!(atomic_fetch_or(word, lowest_bit) & lowest_bit)) {
            lane->spare_chunk = found + 1;
            session->rolling_chunk_count += lane->kind == LANE_ROLLING && lane->newest_place;
            return true;
        }
    }
    return false;
}

/* A lane's newest chunk may be nearly empty, so it also keeps a full one, unless there are so many
 * lanes that those would crowd out the busy ones. */
static uint64_t protected_chunks(uint32_t lane_count)
{
    uint64_t share =
        session->keep_last_bytes / CHUNK_BYTES / PROTECTED_PART / (lane_count | !lane_count);
    return 1 + (share ? share : lane_count <= FEW_LANES);
}

/* Returns the lane with the oldest chunk among those that can spare one, or NULL. */
static struct shared_lane *choose_giver(const struct shared_lane *taker, uint64_t *oldest_place)
{
    uint32_t count = shared_lane_count(session);
    uint64_t protected = protected_chunks(count);
    struct shared_lane *giver = NULL;
    for (struct shared_lane *lane = session->shared_lanes; count--; lane++) {
        uint64_t oldest = lane->oldest_place, newest = lane->newest_place;
        if (lane->kind == LANE_ROLLING && oldest && sequence_at(newest) > sequence_at(oldest) &&
            sequence_at(newest) + (lane == taker) >= sequence_at(oldest) + protected &&
            (!giver || lane->oldest_ns < giver->oldest_ns)) {
            giver = lane;
            *oldest_place = oldest;
        }
    }
    return giver;
}

static void note_dropped_until(uint64_t time_ns)
{
    uint64_t known_ns = session->dropped_until_ns;
    while (known_ns < time_ns &&
           !atomic_compare_exchange_weak(&session->dropped_until_ns, &known_ns, time_ns)) {
    }
}

/* Returns the chunk's address, -errno, or 0 if no lane can spare one. */
static long take_oldest(struct shared_lane *taker, char **window)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        uint64_t oldest = 0;
        struct shared_lane *giver = choose_giver(taker, &oldest);
        long address = giver ? chunk_view(chunk_at(oldest), window) : 0;
        if (address <= 0)
            return address;
        /* A write is to follow, and one fault is cheaper than two. */
        spool_claim_space((void *)address, sizeof(struct chunk_header));
        const struct chunk_header *header = (const struct chunk_header *)address;
        uint64_t next_place = header->next_place, filled_ns = header->filled_ns;
        uint64_t begun_ns = giver->oldest_ns;
        if (giver->oldest_place != oldest || sequence_at(next_place) != sequence_at(oldest) + 1)
            continue;
        giver->oldest_ns = filled_ns;
        /* A chunk that filled slowly is younger than it seemed, so another may be older. */
        if (filled_ns - begun_ns > (monotonic_ns() - begun_ns) / 4 && filled_ns > begun_ns)
            continue;
        note_dropped_until(filled_ns);
        if (atomic_compare_exchange_strong(&giver->oldest_place, &oldest, next_place)) {
            taker->spare_chunk = chunk_at(oldest) + 1;
            return address;
        }
    }
    return 0;
}

/* A lane's first chunk is not counted against the window. It may hold only a page, and a pool of
 * idle threads would otherwise leave the busy ones no room. */
long chunk_take_spare(struct shared_lane *lane, char **window)
{
    bool is_rolling = lane->kind == LANE_ROLLING;
    bool is_full = is_rolling && lane->newest_place &&
                   session->rolling_chunk_count >= session->keep_last_bytes / CHUNK_BYTES;
    long address = is_full && !lane->spare_chunk ? take_oldest(lane, window) : 0;
    if (address)
        return address;
    if (lane->spare_chunk || take_free(lane))
        return chunk_view((lane->spare_chunk - 1) % MOST_CHUNKS, window);
    session_wake_collector();
    address = is_rolling ? take_oldest(lane, window) : 0;
    if (address)
        return address;
    return session->is_disk_tight ? -ENOSPC : session_lack_of_room(&session->records_room);
}
