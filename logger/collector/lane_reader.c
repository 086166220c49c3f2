#include "lane_reader.h"

#include "memory.h"

#include <fcntl.h>
#include <string.h>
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

bool lane_reader_open(struct lane_reader *lane, uint32_t number, struct database *database)
{
    *lane = (struct lane_reader){.number = number, .thread_start_ns = UINT64_MAX};
    sqlite3_stmt *row = database_statement(
        database, "SELECT segment, position, thread_id, open_calls, has_ended FROM spool_lanes"
                  " WHERE number = ?");
    if (!row)
        return false;
    sqlite3_bind_int64(row, 1, number);
    if (sqlite3_step(row) == SQLITE_ROW) {
        lane->oldest_segment = lane->segment = (uint32_t)sqlite3_column_int64(row, 0);
        lane->position = (size_t)sqlite3_column_int64(row, 1);
        lane->thread_id = sqlite3_column_int64(row, 2);
        lane->has_ended = sqlite3_column_int(row, 4);
        const char *stack = sqlite3_column_blob(row, 3);
        size_t depth = (size_t)sqlite3_column_bytes(row, 3) / sizeof *lane->open_calls;
        for (; lane->depth < depth && !lane->has_ended; lane->depth++) {
            lane->open_calls = grown(lane->open_calls, lane->depth, sizeof *lane->open_calls);
            memcpy(&lane->open_calls[lane->depth], stack + lane->depth * sizeof *lane->open_calls,
                   sizeof *lane->open_calls);
        }
    }
    database_check(database, sqlite3_reset(row));
    return !lane->has_ended;
}

static void unmap_segment(struct lane_reader *lane)
{
    if (lane->records)
        munmap((void *)lane->records, lane->record_count * sizeof *lane->records);
    lane->records = NULL;
    lane->record_count = 0;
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
        lane->record_count = (size_t)status.st_size / sizeof *lane->records;
        void *records =
            mmap(NULL, lane->record_count * sizeof *lane->records, PROT_READ, MAP_SHARED, file, 0);
        lane->records = records == MAP_FAILED ? NULL : records;
    }
    close(file);
    return lane->records;
}

static uint64_t next_head(const struct lane_reader *lane)
{
    return lane->records && lane->position < lane->record_count
               ? __atomic_load_n(&lane->records[lane->position].head, __ATOMIC_ACQUIRE)
               : 0;
}

/* The writer may add a last record between our look and its death, hence the second look. */
static void check_for_end(struct lane_reader *lane, const struct spool *spool)
{
    if (++lane->idle_turns % IDLE_TURNS_BETWEEN_CHECKS == 0 &&
        !spool_file_is_locked(spool, name_of(lane, lane->segment).text) && !next_head(lane))
        lane->has_ended = lane->has_moved = true;
}

/* Notes the payload of the next record, and returns how many slots the record takes. */
static size_t find_payload(struct lane_reader *lane, const struct spool *spool, uint8_t type)
{
    const struct payload_header *header = (const void *)&lane->records[lane->position + 1];
    lane->payload_bytes = 0;
    if (spool->session->magic == FIRST_SPOOL_MAGIC) { /* it had no sizes */
        size_t slots =
            type == RECORD_PAGING ? 3 : 2 * (type == RECORD_THREAD || type == RECORD_THREAD_NAME);
        lane->payload = header;
        lane->payload_bytes = slots * sizeof(struct record);
        return 1 + slots;
    }
    if (!(type & RECORD_HAS_PAYLOAD) || lane->position + 1 == lane->record_count ||
        header->size_bytes != ~header->inverted_size)
        return 1;
    lane->payload = header + 1;
    lane->payload_bytes = header->size_bytes;
    return 1 + payload_slots(header->size_bytes);
}

const struct record *lane_reader_next(struct lane_reader *lane, const struct spool *spool)
{
    while (lane->records || map_segment(lane, spool, lane->segment > 0)) {
        uint64_t head = next_head(lane);
        size_t length = head ? find_payload(lane, spool, head & 0xff) : 0;
        if (!head || length > lane->record_count - lane->position) {
            check_for_end(lane, spool);
            break;
        }
        lane->has_moved = true;
        lane->position += length;
        /* The true end of a segment has no time, and nothing after it. */
        if (head != RECORD_NEXT_SEGMENT || next_head(lane))
            return &lane->records[lane->position - length];
        unmap_segment(lane);
        lane->segment++;
        lane->position = 0;
    }
    return NULL;
}

/* Moves to the first record from here on in this segment, if there is one. */
static bool find_record(struct lane_reader *lane, const struct spool *spool)
{
    if (!lane->records && !map_segment(lane, spool, true))
        return false;
    while (lane->position < lane->record_count && !next_head(lane))
        lane->position++;
    return next_head(lane);
}

bool lane_reader_skip_damage(struct lane_reader *lane, const struct spool *spool)
{
    /* The paging recorder may outlast the writers. */
    if (lane->is_cut_short || spool_file_is_locked(spool, name_of(lane, lane->segment).text))
        return false;
    /* A logger's segment keeps room for its end. The lane of `sgxperf mark` is a single record. */
    bool is_at_edge =
        next_head(lane) || (lane->record_count > 1 && lane->position >= lane->record_count);
    lane->is_cut_short = lane->records ? is_at_edge : lane->segment > 0;
    struct lane_reader ahead = {.number = lane->number,
                                .segment = lane->segment + is_at_edge,
                                .position = is_at_edge ? 0 : lane->position};
    for (int skipped = 0; !find_record(&ahead, spool); skipped++) {
        unmap_segment(&ahead);
        if (skipped == MOST_SEGMENTS_SKIPPED)
            return lane->is_cut_short;
        ahead.segment++;
        ahead.position = 0;
    }
    unmap_segment(lane);
    lane->segment = ahead.segment;
    lane->position = ahead.position;
    lane->records = ahead.records;
    lane->record_count = ahead.record_count;
    lane->is_cut_short = false;
    lane->depth = 0; /* which calls are still open is unknown */
    return true;
}

void lane_reader_save(struct lane_reader *lane, struct database *database)
{
    if (lane->has_moved)
        SQL(database, "INSERT OR REPLACE INTO spool_lanes VALUES (?, ?, ?, ?, ?, ?)",
            INT(lane->number), INT(lane->segment), INT(lane->position), INT(lane->thread_id),
            BLOB(lane->open_calls, lane->depth * sizeof *lane->open_calls), INT(lane->has_ended));
    lane->has_moved = false;
}

void lane_reader_discard_stored(struct lane_reader *lane, const struct spool *spool)
{
    while (!spool->is_read_only && lane->oldest_segment < lane->segment + lane->has_ended)
        unlinkat(spool->folder, name_of(lane, lane->oldest_segment++).text, 0);
}

void lane_reader_close(struct lane_reader *lane)
{
    unmap_segment(lane);
    free(lane->open_calls);
}
