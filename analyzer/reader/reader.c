// Reads integer rows of a trace into columns, for trace/streams.py, and trusts none of them.
// A database and its cursors must be used by one thread at a time.
#include "nesting.h"
#include "scan.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

// So that a start plus a duration cannot overflow.
#define MAX_NS ((INT64_C(1) << 62) - 1)

// For each id of a small table: 0 if there is no such row, else 1, or 2 for an ocall.
struct id_map {
    const uint8_t *entries;
    int64_t count;
};

struct known_ids {
    struct id_map threads, enclaves, functions, sites;
};

struct cursor {
    char damage[160];

    sqlite3_stmt *statement; // the rows come from this, or else from the scan
    struct scan *scan;
    bool ended;

    struct stack *stacks; // by thread id; only a cursor over calls has these and the rest
    struct known_ids known;
    int64_t last_id;
};

_Static_assert((int)DEPTH <= (int)SCAN_MAX_COLUMNS, "a record holds the stored columns");

static const struct {
    const char *name;
    int64_t least, most;
    bool nullable;
} stored[DEPTH] = {
    [THREAD_ID] = {"thread_id", 0, INT64_MAX, false},
    [ENCLAVE_ID] = {"enclave_id", 0, INT64_MAX, false},
    [FUNCTION_ID] = {"function_id", 0, INT64_MAX, false},
    [PARENT_ID] = {"parent_id", 0, INT64_MAX, true},
    [START_NS] = {"start_ns", 0, MAX_NS, false},
    [DURATION_NS] = {"duration_ns", 0, MAX_NS, true},
    [STATUS] = {"status", INT32_MIN, UINT32_MAX, true},
    [DISPATCH] = {"dispatch", 0, 3, false},
    [SITE_ID] = {"site_id", 0, INT64_MAX, true},
    [AEX_COUNT] = {"aex_count", 0, MAX_NS, true},
};

static bool damaged(struct cursor *cursor, int64_t id, const char *what, const char *detail)
{
    (void)snprintf(cursor->damage, sizeof cursor->damage, "call %" PRId64 " %s%s", id, what,
                   detail);
    return false;
}

static int look_up(struct id_map map, int64_t id)
{
    return id >= 0 && id < map.count ? map.entries[id] : 0;
}

static bool read_stored(struct cursor *cursor, const struct record *record,
                        int64_t row[COLUMN_COUNT])
{
    row[ID] = record->rowid;
    for (int column = ID + 1; column < DEPTH; column++) {
        if (record->types[column] == CELL_NULL && stored[column].nullable) {
            row[column] = NONE;
            continue;
        }
        row[column] = record->values[column];
        if (record->types[column] != CELL_INTEGER || row[column] < stored[column].least ||
            row[column] > stored[column].most)
            return damaged(cursor, row[ID], "has an impossible ", stored[column].name);
    }
    // A status that was stored signed must not be taken for NONE.
    if (record->types[STATUS] == CELL_INTEGER)
        row[STATUS] = (uint32_t)row[STATUS];
    return true;
}

static bool read_call(struct cursor *cursor, const struct record *record, int64_t row[COLUMN_COUNT])
{
    static const char dangling[] = "refers to a missing ";
    const struct known_ids *known = &cursor->known;
    if (!read_stored(cursor, record, row))
        return false;
    if (row[ID] <= cursor->last_id)
        return damaged(cursor, row[ID], "is out of order", "");
    cursor->last_id = row[ID];
    if (!look_up(known->threads, row[THREAD_ID]))
        return damaged(cursor, row[ID], dangling, "thread");
    if (!look_up(known->enclaves, row[ENCLAVE_ID]))
        return damaged(cursor, row[ID], dangling, "enclave");
    if (row[SITE_ID] != NONE && !look_up(known->sites, row[SITE_ID]))
        return damaged(cursor, row[ID], dangling, "call site");
    int kind = look_up(known->functions, row[FUNCTION_ID]);
    if (!kind)
        return damaged(cursor, row[ID], dangling, "function");
    const char *fault = nest(&cursor->stacks[row[THREAD_ID]], row, kind == 2);
    return !fault || damaged(cursor, row[ID], fault, "");
}

static int step_to_record(sqlite3_stmt *statement, struct record *record)
{
    int result = sqlite3_step(statement);
    for (int column = 0; result == SQLITE_ROW && column < DEPTH; column++) {
        sqlite3_value *value = sqlite3_column_value(statement, column);
        int type = sqlite3_value_type(value);
        if (type == SQLITE_INTEGER) {
            record->types[column] = CELL_INTEGER;
            record->values[column] = sqlite3_value_int64(value);
        } else {
            record->types[column] = type == SQLITE_NULL ? CELL_NULL : CELL_OTHER;
        }
    }
    record->rowid = record->values[ID];
    return result;
}

// This and next_event put column c at cell[c * stride]. They return SQLITE_ROW, SQLITE_DONE or an
// error.
static int next_call(struct cursor *cursor, int64_t *cell, int64_t stride)
{
    struct record record = {0};
    int64_t row[COLUMN_COUNT];
    int result = cursor->scan ? scan_next(cursor->scan, &record, DEPTH)
                              : step_to_record(cursor->statement, &record);
    if (result != SQLITE_ROW)
        return result;
    if (!read_call(cursor, &record, row))
        return SQLITE_CORRUPT;
    for (int column = 0; column < COLUMN_COUNT; column++)
        cell[column * stride] = row[column];
    return SQLITE_ROW;
}

static int next_event(struct cursor *cursor, int64_t *cell, int64_t stride)
{
    int result = sqlite3_step(cursor->statement);
    int width = result == SQLITE_ROW ? sqlite3_column_count(cursor->statement) : 0;
    for (int column = 0; column < width; column++) {
        sqlite3_value *value = sqlite3_column_value(cursor->statement, column);
        int type = sqlite3_value_type(value);
        if (type != SQLITE_INTEGER && type != SQLITE_NULL) {
            (void)snprintf(cursor->damage, sizeof cursor->damage, "an event has an impossible %s",
                           sqlite3_column_name(cursor->statement, column));
            return SQLITE_CORRUPT;
        }
        cell[column * stride] = type == SQLITE_NULL ? NONE : sqlite3_value_int64(value);
    }
    return result;
}

// Returns NULL on failure.
EXPORT sqlite3 *reader_open(const char *uri)
{
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &database, flags, NULL) == SQLITE_OK &&
        sqlite3_exec(database, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON", NULL,
                     NULL, NULL) == SQLITE_OK)
        return database;
    sqlite3_close(database);
    return NULL;
}

// From now on, the database shows the present moment of a live trace. Returns SQLite's result.
EXPORT int reader_begin(sqlite3 *database)
{
    if (!sqlite3_get_autocommit(database))
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    return sqlite3_exec(database, "BEGIN; SELECT count(*) FROM sqlite_master", NULL, NULL, NULL);
}

EXPORT void reader_close(sqlite3 *database)
{
    sqlite3_close(database);
}

// A cursor over the rows of a query. A query that cannot run fails at the first cursor_fill.
EXPORT struct cursor *cursor_over_events(sqlite3 *database, const char *query)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return NULL;
    if (sqlite3_prepare_v2(database, query, -1, &cursor->statement, NULL) != SQLITE_OK)
        (void)snprintf(cursor->damage, sizeof cursor->damage, "%s", sqlite3_errmsg(database));
    return cursor;
}

EXPORT void cursor_close(struct cursor *cursor)
{
    sqlite3_finalize(cursor->statement);
    for (int64_t id = 0; cursor->stacks && id < cursor->known.threads.count; id++)
        free(cursor->stacks[id].frames);
    free(cursor->stacks);
    scan_close(cursor->scan);
    free(cursor);
}

// `root_page` is that of call_records, or 0 to read it through SQLite, as a live trace needs. The
// maps in `known` must outlive the cursor.
EXPORT struct cursor *cursor_over_calls(sqlite3 *database, uint32_t root_page,
                                        const struct known_ids *known)
{
    struct cursor *cursor =
        root_page ? calloc(1, sizeof *cursor)
                  : cursor_over_events(database, "SELECT * FROM call_records ORDER BY id");
    if (!cursor)
        return NULL;
    cursor->known = *known;
    cursor->last_id = NONE;
    cursor->stacks = calloc((size_t)known->threads.count + 1, sizeof *cursor->stacks);
    cursor->scan = root_page ? scan_open(database, root_page) : NULL;
    if (cursor->stacks && (cursor->scan || !root_page))
        return cursor;
    cursor_close(cursor);
    return NULL;
}

// Fills up to `capacity` rows of `width` columns, `stride` apart. Returns how many (0 at the end),
// or a negated SQLite result code, which cursor_error puts into words.
EXPORT int64_t cursor_fill(struct cursor *cursor, int64_t *cells, int width, int64_t stride,
                           int64_t capacity)
{
    if (cursor->damage[0])
        return -SQLITE_CORRUPT;
    if (width != (cursor->stacks ? COLUMN_COUNT : sqlite3_column_count(cursor->statement)))
        return -SQLITE_MISUSE;
    int64_t count = 0;
    while (!cursor->ended && count < capacity) {
        int result = (cursor->stacks ? next_call : next_event)(cursor, cells + count, stride);
        if (result == SQLITE_ROW)
            count++;
        else if (result == SQLITE_DONE)
            cursor->ended = true;
        else
            return -result;
    }
    return count;
}

EXPORT const char *cursor_error(const struct cursor *cursor, int result)
{
    return cursor->damage[0] ? cursor->damage : sqlite3_errstr(result);
}
