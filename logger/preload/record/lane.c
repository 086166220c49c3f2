#include "lane.h"

#include "base/kernel.h"
#include "base/text.h"
#include "session.h"

#include <errno.h>
#include <sys/file.h>

/* Segments start small and double. Larger ones cost less per record, so the first lanes get them;
 * 64 busy threads still map only 22 MiB. */
#define FIRST_SEGMENT_BYTES (4 * PAGE_BYTES)
#define LARGEST_SEGMENT_BYTES (64 * PAGE_BYTES)
#define LARGEST_EARLY_SEGMENT_BYTES (256 * PAGE_BYTES)
#define EARLY_LANES 8

struct lane_pool *lane_pool;
_Atomic uint32_t known_ecall_generation;

struct lane *lane_take(uintptr_t owner)
{
    for (uint32_t position = 0; session && position < MOST_LANES; position++) {
        struct lane *lane = &lane_pool->lanes[position];
        uintptr_t nobody = 0;
        if (lane->owner || !atomic_compare_exchange_strong(&lane->owner, &nobody, owner))
            continue;
        uint32_t count = lane_pool->used_count;
        while (count <= position &&
               !atomic_compare_exchange_weak(&lane_pool->used_count, &count, position + 1)) {
        }
        lane->clock.ns_per_tick_q32 = session->ns_per_tick_q32;
        return lane;
    }
    return NULL;
}

void lane_release(struct lane *lane)
{
    lane->depth = lane->written_depth = lane->tid = 0;
    lane->thread_is_written = lane->is_writing = false;
    lane->owner = 0;
}

static size_t segment_bytes(const struct lane *lane)
{
    return (uintptr_t)lane->end - (uintptr_t)lane->segment;
}

static size_t next_segment_bytes(const struct lane *lane, size_t records)
{
    size_t largest_bytes =
        lane - lane_pool->lanes < EARLY_LANES ? LARGEST_EARLY_SEGMENT_BYTES : LARGEST_SEGMENT_BYTES;
    size_t size_bytes = lane->segment ? 2 * segment_bytes(lane) : FIRST_SEGMENT_BYTES;
    if (size_bytes > largest_bytes)
        size_bytes = largest_bytes;
    while (size_bytes < 2 * (lane->written_depth + records + SPARE_RECORDS) * sizeof(struct record))
        size_bytes *= 2;
    return size_bytes;
}

/* Writing zeros claims the disk space, so that a store to the mapping cannot raise SIGBUS. It also
 * fills the page cache at half the cost of faulting the pages in. */
static long fill_with_zeros(int file, size_t size_bytes)
{
    static char zeros[LARGEST_SEGMENT_BYTES];
    long error = 0;
    for (size_t offset = 0; offset < size_bytes && !error; offset += sizeof zeros) {
        size_t left_bytes = size_bytes - offset;
        error = session_write_file(file, zeros,
                                   left_bytes < sizeof zeros ? left_bytes : sizeof zeros, offset);
    }
    if (error)
        KERNEL(SYS_ftruncate, file, 0);
    return error;
}

/* Claims the space without writing to it, where the file system can. */
static long reserve(int file, size_t size_bytes)
{
    long error = session_write_file(file, "", 1, size_bytes - 1);
    if (!error)
        error = KERNEL(SYS_fallocate, file, 0, 0, size_bytes);
    if (error)
        KERNEL(SYS_ftruncate, file, 0);
    return error == -EOPNOTSUPP ? fill_with_zeros(file, size_bytes) : error;
}

long lane_map_file(const char *name, size_t size_bytes, bool is_mostly_unused)
{
    int file = session_open_file(name, O_RDWR | O_CREAT);
    if (file < 0)
        return file;
    long result = KERNEL(SYS_flock, file, LOCK_SH);
    if (result == 0)
        result = is_mostly_unused ? reserve(file, size_bytes) : fill_with_zeros(file, size_bytes);
    if (result == 0)
        result = KERNEL(SYS_mmap, 0, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    kernel_close(file);
    if (result > 0) {
        KERNEL(SYS_madvise, result, size_bytes, MADV_DONTFORK);
        KERNEL(SYS_madvise, result, size_bytes,
               is_mostly_unused ? MADV_RANDOM : MADV_POPULATE_WRITE);
    }
    return result;
}

static long begin_segment(struct lane *lane, size_t size_bytes)
{
    if (!lane->number)
        lane->number = ++session->lane_count;
    char name[24] = "";
    TEXT_APPEND(name, DECIMAL(lane->number), ".", DECIMAL(lane->segment_count));
    long address = lane_map_file(name, size_bytes, false);
    if (address < 0)
        return address;
    if (lane->segment) {
        lane_append(lane, record_of(RECORD_NEXT_SEGMENT, 0, 0, 0));
        KERNEL(SYS_munmap, lane->segment, segment_bytes(lane));
    }
    lane->segment = lane->next = (struct record *)address;
    lane->end = lane->segment + size_bytes / sizeof(struct record);
    lane->segment_count++;
    return 0;
}

static struct record stall_since(uint64_t start_ns)
{
    uint64_t took_ns = monotonic_ns() - start_ns;
    return record_of(RECORD_STALL, start_ns, took_ns < UINT32_MAX ? took_ns : UINT32_MAX, 0);
}

bool lane_make_room(struct lane *lane, size_t records)
{
    if (lane_has_room(lane, records))
        return true;
    if (!session_may_try_disk())
        return false;
    uint64_t start_ns = monotonic_ns();
    /* A handler that forked or jumped away here would leave the lane half moved. */
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    long error = begin_segment(lane, next_segment_bytes(lane, records));
    if (!error) /* a new segment has twice the room that was asked for */
        lane_append(lane, stall_since(start_ns));
    kernel_set_signal_mask(signal_mask);
    if (error)
        session_report_disk_error(error);
    return !error;
}

bool lane_write(struct lane *lane, struct record record, const void *payload, uint32_t size_bytes)
{
    size_t payload_records = size_bytes ? payload_slots(size_bytes) : 0;
    if (!lane_make_room(lane, 1 + payload_records))
        return false;
    if (size_bytes)
        record = record_with_payload(lane->next, record, payload, size_bytes);
    lane_append(lane, record);
    lane->next += payload_records;
    return true;
}

bool lane_write_alone(struct record record, const void *payload, uint32_t size_bytes)
{
    struct lane *lane = lane_take(LANE_BORROWED);
    bool is_written = lane && lane_write(lane, record, payload, size_bytes);
    if (lane)
        lane_release(lane);
    return is_written;
}

void lane_record_alone(struct record record)
{
    if (!lane_write_alone(record, NULL, 0))
        session_count_lost_event();
}

void lane_record_stall(uint64_t start_ns)
{
    lane_write_alone(stall_since(start_ns), NULL, 0);
}
