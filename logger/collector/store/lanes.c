#include "store/lanes.h"

#include "spool/chunk_lanes.h"
#include "spool/chunks.h"
#include "spool/file_lanes.h"

#include <string.h>

static struct lane *lanes;
static size_t lane_count;
static uint32_t listed_file_lanes;
static bool is_listed[MOST_LANES];

/* Begins where the last commit left the lane. Returns false if it had ended. */
static bool resume(struct lane *lane)
{
    struct lane_reader *reader = &lane->reader;
    sqlite3_stmt *row = database_statement(
        &store.database,
        "SELECT segment, position, thread_id, open_calls, has_ended FROM spool_lanes"
        " WHERE number = ?");
    if (!row)
        return false;
    sqlite3_bind_int64(row, 1, lane->key);
    if (sqlite3_step(row) == SQLITE_ROW) {
        lane_reader_move(reader, (uint64_t)sqlite3_column_int64(row, 0),
                         (size_t)sqlite3_column_int64(row, 1));
        reader->is_after_gap = false;
        lane->thread_id = sqlite3_column_int64(row, 2);
        reader->has_ended = sqlite3_column_int(row, 4);
        const char *stack = sqlite3_column_blob(row, 3);
        size_t depth = (size_t)sqlite3_column_bytes(row, 3) / sizeof *lane->open_calls;
        while (lane->depth < depth && !reader->has_ended) {
            struct started_call call;
            memcpy(&call, stack + lane->depth * sizeof call, sizeof call);
            lane_open_call(lane, call);
        }
    }
    database_check(&store.database, sqlite3_reset(row));
    return !reader->has_ended;
}

static void add(struct lane_reader reader, uint32_t key)
{
    lanes = grown(lanes, lane_count, sizeof *lanes);
    lanes[lane_count] = (struct lane){.reader = reader, .key = key, .thread_start_ns = UINT64_MAX};
    if (resume(&lanes[lane_count]))
        lane_count++;
}

/* The session may be damaged, so the last turn goes by the chunks too. */
static void add_new_lanes(const struct spool *spool, bool is_last_turn)
{
    uint32_t file_lanes = file_lane_count(spool, listed_file_lanes, is_last_turn);
    while (listed_file_lanes < file_lanes) {
        listed_file_lanes++;
        add(file_lane_reader(listed_file_lanes), listed_file_lanes);
    }
    uint32_t count = shared_lane_count(spool->session);
    if (is_last_turn && spool_has_chunks(spool) && chunks_lane_count(spool) > count)
        count = chunks_lane_count(spool);
    for (uint32_t number = 0; number < count; number++) {
        const struct shared_lane *shared = &spool->session->shared_lanes[number];
        if (is_listed[number] ||
            !(is_last_turn || (shared->oldest_place && shared->kind == LANE_STORED)))
            continue;
        is_listed[number] = true;
        add(chunk_lane_reader(spool, number), MOST_FILE_LANES + number);
    }
}

static void add_copied_lanes(const struct window *window)
{
    for (size_t i = 0; i < window->lane_count; i++) {
        uint32_t number = window->lanes[i].number;
        if (!is_listed[number])
            add(window->lanes[i], MOST_FILE_LANES + number);
        is_listed[number] = true;
    }
}

struct lane *lanes_list(bool is_last_turn, size_t *count)
{
    if (store.snapshot)
        add_copied_lanes(store.snapshot);
    else if (!database_failed(&store.database)) /* else they would be listed, and never read */
        add_new_lanes(store.spool, is_last_turn);
    *count = lane_count;
    return lanes;
}

uint64_t lanes_unread_bytes(void)
{
    size_t count = 0;
    uint64_t total_bytes = 0;
    for (const struct lane *lane = lanes_list(false, &count); count--; lane++)
        if (lane->key >= MOST_FILE_LANES)
            total_bytes += chunk_lane_unread_bytes(&lane->reader, store.spool);
    return total_bytes;
}

static void save_progress(void)
{
    for (size_t i = 0; i < lane_count; i++) {
        struct lane *lane = &lanes[i];
        if (lane->reader.has_moved)
            STORE_SQL("INSERT OR REPLACE INTO spool_lanes VALUES (?, ?, ?, ?, ?, ?)",
                      INT(lane->key), INT(lane->reader.segment), INT(lane->reader.position),
                      INT(lane->thread_id),
                      BLOB(lane->open_calls, lane->depth * sizeof *lane->open_calls),
                      INT(lane->reader.has_ended));
        lane->reader.has_moved = false;
    }
}

static void close_lane(struct lane *lane)
{
    lane_reader_close(&lane->reader);
    free(lane->open_calls);
    free(lane->stretches.pending);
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
    listed_file_lanes = 0;
    memset(is_listed, 0, sizeof is_listed);
    chunks_close();
}

REGISTER_TABLE(.create_scratch =
                   "CREATE TABLE spool_lanes (number INTEGER PRIMARY KEY, segment, position,"
                   " thread_id, open_calls, has_ended)",
               .drop_scratch = "DROP TABLE IF EXISTS spool_lanes", .before_commit = save_progress,
               .after_commit = discard_stored, .close = close_all)
