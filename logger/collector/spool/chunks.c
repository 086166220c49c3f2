#include "spool/chunks.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEAR_BYTES (NEAR_CHUNKS * CHUNK_BYTES)

static char *near;
static uint64_t known_file_bytes;

static struct found_chunk {
    uint32_t lane;
    uint64_t place;
} * found;
static size_t found_count;
static bool has_searched;

static void *map_part(const struct spool *spool, uint64_t offset, size_t size_bytes)
{
    void *part =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
             spool->is_read_only ? MAP_PRIVATE : MAP_SHARED, spool->records, (off_t)offset);
    if (part != MAP_FAILED)
        return part;
    spool_read_errno = errno;
    return NULL;
}

/* It is read and not mapped, because mapping a hole of a full tmpfs raises SIGBUS. */
static uint64_t label_of(const struct spool *spool, uint32_t chunk)
{
    uint64_t label = 0;
    if (pread(spool->records, &label, sizeof label, (off_t)(chunk * CHUNK_BYTES)) < 0)
        spool_read_errno = errno;
    return label;
}

struct chunk_header *chunk_map(const struct spool *spool, uint32_t lane, uint64_t place)
{
    uint64_t offset = chunk_at(place) * CHUNK_BYTES;
    if (offset + CHUNK_BYTES > known_file_bytes)
        known_file_bytes = (uint64_t)lseek(spool->records, 0, SEEK_END);
    if (!place || offset + CHUNK_BYTES > known_file_bytes ||
        label_of(spool, chunk_at(place)) != chunk_label(lane, place))
        return NULL;
    if (offset >= NEAR_BYTES)
        return map_part(spool, offset, CHUNK_BYTES);
    if (!near)
        near = map_part(spool, 0, NEAR_BYTES);
    return near ? (struct chunk_header *)(near + offset) : NULL;
}

void chunk_unmap(const struct chunk_header *header, uint64_t place)
{
    if (header && chunk_at(place) >= NEAR_CHUNKS)
        munmap((void *)header, CHUNK_BYTES);
}

static void punch_hole(const struct spool *spool, uint32_t chunk)
{
    fallocate(spool->records, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(chunk * CHUNK_BYTES), CHUNK_BYTES);
}

void chunk_free(const struct spool *spool, uint32_t chunk)
{
    /* A writer needs several times as long for a hole as for a chunk that is cached. */
    uint32_t cached_count =
        NEAR_CHUNKS + (spool->session->keep_last_bytes ? 0 : 2 * shared_lane_count(spool->session));
    if (chunk >= cached_count)
        punch_hole(spool, chunk);
    spool->session->taken_chunks[chunk / 64] &= ~((uint64_t)1 << chunk % 64);
}

static uint32_t chunk_count(const struct spool *spool)
{
    uint64_t count = spool->session->records_room.size_bytes / CHUNK_BYTES;
    return count < MOST_CHUNKS ? (uint32_t)count : MOST_CHUNKS;
}

uint64_t chunks_taken_bytes(const struct spool *spool)
{
    uint64_t count = 0;
    for (uint32_t word = 0, words = (chunk_count(spool) + 63) / 64; word < words; word++) {
        uint64_t bits = spool->session->taken_chunks[word];
        count += bits ? (uint64_t)__builtin_popcountll(bits) : 0;
    }
    return count * CHUNK_BYTES;
}

/* Goes to the next chunk that is no hole. Returns false at the end of the file. */
static bool find_data(const struct spool *spool, uint32_t *chunk)
{
    off_t offset = lseek(spool->records, (off_t)(*chunk * CHUNK_BYTES), SEEK_DATA);
    if (offset < 0 && errno != ENXIO)
        spool_read_errno = errno;
    *chunk = (uint32_t)((uint64_t)offset / CHUNK_BYTES);
    return offset >= 0 && (uint64_t)offset < MOST_CHUNKS * CHUNK_BYTES;
}

void chunks_abandon(const struct spool *spool)
{
    SCOPED bool *is_in_use = allocate_zeroed(MOST_CHUNKS, sizeof *is_in_use);
    for (uint32_t number = 0; number < shared_lane_count(spool->session); number++) {
        const struct shared_lane *lane = &spool->session->shared_lanes[number];
        if (lane->spare_chunk)
            is_in_use[(lane->spare_chunk - 1) % MOST_CHUNKS] = true;
        is_in_use[chunk_at(lane->newest_place)] = true;
    }
    for (uint32_t chunk = 0; find_data(spool, &chunk); chunk++)
        if (!is_in_use[chunk])
            punch_hole(spool, chunk);
}

static int compare_found(const void *left, const void *right)
{
    const struct found_chunk *a = left, *b = right;
    if (a->lane != b->lane)
        return a->lane > b->lane ? 1 : -1;
    return (a->place > b->place) - (a->place < b->place);
}

static void search(const struct spool *spool)
{
    for (uint32_t chunk = 0; !has_searched && find_data(spool, &chunk); chunk++) {
        uint64_t label = label_of(spool, chunk), place = place_of(label / MOST_LANES, chunk);
        if (label < MOST_LANES || chunk_label(label % MOST_LANES, place) != label)
            continue;
        found = grown(found, found_count, sizeof *found);
        found[found_count++] = (struct found_chunk){label % MOST_LANES, place};
    }
    if (!has_searched && found)
        qsort(found, found_count, sizeof *found, compare_found);
    has_searched = true;
}

uint64_t chunks_find(const struct spool *spool, uint32_t lane, uint64_t sequence)
{
    search(spool);
    struct found_chunk wanted = {lane, place_of(sequence, 0)};
    size_t low = 0;
    for (size_t high = found_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_found(&found[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_found =
        low < found_count && found[low].lane == lane && sequence_at(found[low].place) >= sequence;
    return is_found ? found[low].place : 0;
}

uint32_t chunks_lane_count(const struct spool *spool)
{
    search(spool);
    return found_count ? found[found_count - 1].lane + 1 : 0;
}

void chunks_close(void)
{
    if (near)
        munmap(near, NEAR_BYTES);
    free(found);
    near = NULL;
    found = NULL;
    found_count = known_file_bytes = 0;
    has_searched = false;
}
