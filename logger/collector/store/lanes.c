#include "store/lanes.h"

#include <string.h>

#define MOST_SESSION_LANES (1 << 24)
#define MOST_LANES_WITHOUT_FILE 4096

static struct lane *lanes;
static size_t lane_count;
static uint32_t highest_number;

/* Begins where the last commit left the lane. Returns false if it had ended. */
static bool resume(struct lane *lane, uint32_t number)
{
    *lane = (struct lane){.reader.number = number, .thread_start_ns = UINT64_MAX};
    struct lane_reader *reader = &lane->reader;
    sqlite3_stmt *row = database_statement(
        &store.database,
        "SELECT segment, position, thread_id, open_calls, has_ended FROM spool_lanes"
        " WHERE number = ?");
    if (!row)
        return false;
    sqlite3_bind_int64(row, 1, number);
    if (sqlite3_step(row) == SQLITE_ROW) {
        reader->oldest_segment = reader->segment = (uint32_t)sqlite3_column_int64(row, 0);
        reader->position = (size_t)sqlite3_column_int64(row, 1);
        lane->thread_id = sqlite3_column_int64(row, 2);
        reader->has_ended = sqlite3_column_int(row, 4);
        const char *stack = sqlite3_column_blob(row, 3);
        size_t depth = (size_t)sqlite3_column_bytes(row, 3) / sizeof *lane->open_calls;
        for (; lane->depth < depth && !reader->has_ended; lane->depth++) {
            lane->open_calls = grown(lane->open_calls, lane->depth, sizeof *lane->open_calls);
            memcpy(&lane->open_calls[lane->depth], stack + lane->depth * sizeof *lane->open_calls,
                   sizeof *lane->open_calls);
        }
    }
    database_check(&store.database, sqlite3_reset(row));
    return !reader->has_ended;
}

/* The session's count of lanes may be damaged, so the last turn checks it against the files. */
static uint32_t final_lane_count(const struct spool *spool)
{
    uint32_t counted = spool->session->lane_count;
    uint32_t listed = spool_highest_lane(spool);
    return counted - listed <= MOST_LANES_WITHOUT_FILE ? counted : listed;
}

struct lane *lanes_list(bool is_last_turn, size_t *count)
{
    uint32_t newest =
        is_last_turn ? final_lane_count(store.spool) : store.spool->session->lane_count;
    while (highest_number < newest && highest_number < MOST_SESSION_LANES) {
        lanes = grown(lanes, lane_count, sizeof *lanes);
        if (resume(&lanes[lane_count], ++highest_number))
            lane_count++;
    }
    *count = lane_count;
    return lanes;
}

static void save_progress(void)
{
    for (size_t i = 0; i < lane_count; i++) {
        struct lane *lane = &lanes[i];
        if (lane->reader.has_moved)
            STORE_SQL("INSERT OR REPLACE INTO spool_lanes VALUES (?, ?, ?, ?, ?, ?)",
                      INT(lane->reader.number), INT(lane->reader.segment),
                      INT(lane->reader.position), INT(lane->thread_id),
                      BLOB(lane->open_calls, lane->depth * sizeof *lane->open_calls),
                      INT(lane->reader.has_ended));
        lane->reader.has_moved = false;
    }
}

static void close_lane(struct lane *lane)
{
    lane_reader_unmap(&lane->reader);
    free(lane->open_calls);
}

static void discard_stored(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < lane_count; i++) {
        lane_reader_discard_stored(&lanes[i].reader, store.spool);
        if (lanes[i].reader.has_ended)
            close_lane(&lanes[i]);
        else
            lanes[kept++] = lanes[i];
    }
    lane_count = kept;
}

static void close_all(void)
{
    while (lane_count)
        close_lane(&lanes[--lane_count]);
    highest_number = 0;
}

REGISTER_TABLE(.create_scratch =
                   "CREATE TABLE spool_lanes (number INTEGER PRIMARY KEY, segment, position,"
                   " thread_id, open_calls, has_ended)",
               .drop_scratch = "DROP TABLE IF EXISTS spool_lanes", .before_commit = save_progress,
               .after_commit = discard_stored, .close = close_all)
