// Reads integer rows of a trace into columns, for trace/streams.py, and trusts none of them.
// A database and its cursors must be used by one thread at a time.
#include "nesting.h"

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
    sqlite3 *database;
    sqlite3_stmt *statement;
    bool ended;
    char damage[160];

    // The chunk being filled: column c of row r is at cells[c * stride + r].
    int64_t *cells;
    int64_t stride, capacity, count;

    // Of a cursor over calls.
    struct known_ids known;
    struct stack *stacks; // by thread id
    int64_t last_id;
};

static const char cursor_type[] = "sgxperf cursor";

// Rows pass through an SQL function, which is twice as fast as stepping to each and asking for its
// columns. It returns true, so that the statement pauses, when the chunk is full.
static const char calls_query[] =
    "SELECT 1 FROM call_records WHERE take_call(?, id, thread_id, enclave_id, function_id,"
    " parent_id, start_ns, duration_ns, status, dispatch, site_id, aex_count) ORDER BY id";

static const struct {
    const char *name;
    int64_t least, most;
    bool nullable;
} stored[DEPTH] = {
    [ID] = {"id", 0, INT64_MAX, false},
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

static bool read_stored(struct cursor *cursor, sqlite3_value **values, int64_t row[COLUMN_COUNT])
{
    for (int column = 0; column < DEPTH; column++) {
        int type = sqlite3_value_type(values[column]);
        if (type == SQLITE_NULL && stored[column].nullable) {
            row[column] = NONE;
            continue;
        }
        int64_t value = sqlite3_value_int64(values[column]);
        if (type != SQLITE_INTEGER || value < stored[column].least || value > stored[column].most)
            return damaged(cursor, sqlite3_value_int64(values[ID]), "has an impossible ",
                           stored[column].name);
        // A status that was stored signed must not be taken for NONE.
        row[column] = column == STATUS ? (uint32_t)value : value;
    }
    return true;
}

static bool read_call(struct cursor *cursor, sqlite3_value **values, int64_t row[COLUMN_COUNT])
{
    static const char dangling[] = "refers to a missing ";
    const struct known_ids *known = &cursor->known;
    if (!read_stored(cursor, values, row))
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

static void take_call(sqlite3_context *context, int value_count, sqlite3_value **values)
{
    (void)value_count;
    struct cursor *cursor = sqlite3_value_pointer(values[0], cursor_type);
    int64_t row[COLUMN_COUNT];
    if (!cursor || cursor->count >= cursor->capacity || !read_call(cursor, values + 1, row)) {
        sqlite3_result_error_code(context, SQLITE_CORRUPT);
        return;
    }
    int64_t *cell = cursor->cells + cursor->count++;
    for (int column = 0; column < COLUMN_COUNT; column++)
        cell[column * cursor->stride] = row[column];
    sqlite3_result_int(context, cursor->count == cursor->capacity);
}

static bool take_event(struct cursor *cursor)
{
    int64_t *cell = cursor->cells + cursor->count++;
    for (int column = 0; column < sqlite3_column_count(cursor->statement); column++) {
        sqlite3_value *value = sqlite3_column_value(cursor->statement, column);
        int type = sqlite3_value_type(value);
        if (type != SQLITE_INTEGER && type != SQLITE_NULL) {
            (void)snprintf(cursor->damage, sizeof cursor->damage, "an event has an impossible %s",
                           sqlite3_column_name(cursor->statement, column));
            return false;
        }
        cell[column * cursor->stride] = type == SQLITE_NULL ? NONE : sqlite3_value_int64(value);
    }
    return true;
}

// Returns NULL on failure.
EXPORT sqlite3 *reader_open(const char *uri)
{
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &database, flags, NULL) == SQLITE_OK &&
        sqlite3_exec(database, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON", NULL,
                     NULL, NULL) == SQLITE_OK &&
        sqlite3_create_function(database, "take_call", 1 + DEPTH, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                NULL, take_call, NULL, NULL) == SQLITE_OK)
        return database;
    sqlite3_close(database);
    return NULL;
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
    cursor->database = database;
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
    free(cursor);
}

// The maps in `known` must outlive the cursor.
EXPORT struct cursor *cursor_over_calls(sqlite3 *database, const struct known_ids *known)
{
    struct cursor *cursor = cursor_over_events(database, calls_query);
    if (!cursor)
        return NULL;
    cursor->known = *known;
    cursor->last_id = NONE;
    cursor->stacks = calloc((size_t)known->threads.count + 1, sizeof *cursor->stacks);
    if (!cursor->stacks) {
        cursor_close(cursor);
        return NULL;
    }
    if (cursor->statement)
        sqlite3_bind_pointer(cursor->statement, 1, cursor, cursor_type, NULL);
    return cursor;
}

// Fills up to `capacity` rows of `width` columns. Returns how many (0 at the end), or a negated
// SQLite result code, which cursor_error puts into words.
EXPORT int64_t cursor_fill(struct cursor *cursor, int64_t *cells, int width, int64_t stride,
                           int64_t capacity)
{
    if (cursor->damage[0])
        return -SQLITE_CORRUPT;
    if (width != (cursor->stacks ? COLUMN_COUNT : sqlite3_column_count(cursor->statement)))
        return -SQLITE_MISUSE;
    cursor->cells = cells;
    cursor->stride = stride;
    cursor->capacity = capacity;
    cursor->count = 0;
    while (!cursor->ended && cursor->count < capacity) {
        int result = sqlite3_step(cursor->statement);
        if (result == SQLITE_DONE)
            cursor->ended = true;
        else if (result != SQLITE_ROW)
            return -result;
        else if (!cursor->stacks && !take_event(cursor))
            return -SQLITE_CORRUPT;
    }
    return cursor->count;
}

EXPORT const char *cursor_error(const struct cursor *cursor, int result)
{
    return cursor->damage[0] ? cursor->damage : sqlite3_errstr(result);
}
