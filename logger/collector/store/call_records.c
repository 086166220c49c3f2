/* The table `call_records`. A row is made when its call starts, and is held back so that many are
 * inserted at once. Most calls return while their row is held; only the others cost an UPDATE. */
#include "store/call_sites.h"
#include "store/enclaves.h"
#include "store/functions.h"
#include "store/threads.h"

#define ROWS_PER_INSERT 64
#define USUALLY_HELD_ROWS ((size_t)32 * ROWS_PER_INSERT) /* they fit in the processor's cache */
#define MOST_HELD_ROWS ((size_t)1024 * ROWS_PER_INSERT)
/* Each call that is still open at a flush costs an UPDATE, so deep nesting puts the flush off. */
#define FEW_OPEN_CALLS 64
#define LONGEST_STEP_BACK_NS 1000000000
#define CALL_VALUE_NULL (-1)

enum dispatch { DISPATCH_ORDINARY, DISPATCH_SERVED, DISPATCH_FALLBACK, DISPATCH_UNDECIDED };

/* In the table's order. */
enum call_column {
    CALL_THREAD_ID,
    CALL_ENCLAVE_ID,
    CALL_FUNCTION_ID,
    CALL_PARENT_ID,
    CALL_START_NS,
    CALL_DURATION_NS,
    CALL_STATUS,
    CALL_DISPATCH,
    CALL_SITE_ID,
    CALL_AEX_COUNT,
    CALL_COLUMN_COUNT,
};

struct call_row {
    int64_t values[CALL_COLUMN_COUNT];
};

static struct call_row held_rows[MOST_HELD_ROWS];
static size_t held_count;
static size_t open_count; /* how many of the held calls have not returned */
static int64_t first_held_id;

/* The id is NULL: SQLite then takes the highest plus one, which is faster than being told it. */
#define ROW "(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define INSERT(rows) "INSERT OR FAIL INTO call_records VALUES " rows
#define FOUR(rows) rows "," rows "," rows "," rows
static const char insert_one[] = INSERT(ROW);
static const char insert_many[] = INSERT(FOUR(FOUR(FOUR(ROW)))); /* ROWS_PER_INSERT of them */

static void find_next_id(void)
{
    first_held_id = STORE_SQL("SELECT max(id) FROM call_records") + 1;
}

static void insert(const char *sql, const struct call_row *rows, size_t count)
{
    sqlite3_stmt *statement = database_statement(&store.database, sql);
    if (!statement)
        return;
    int position = 1;
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < CALL_COLUMN_COUNT; column++, position++) {
            if (rows[row].values[column] == CALL_VALUE_NULL)
                sqlite3_bind_null(statement, position);
            else
                sqlite3_bind_int64(statement, position, rows[row].values[column]);
        }
    database_check(&store.database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void flush(void)
{
    size_t done = 0;
    for (; held_count - done >= ROWS_PER_INSERT; done += ROWS_PER_INSERT)
        insert(insert_many, held_rows + done, ROWS_PER_INSERT);
    for (; done < held_count; done++)
        insert(insert_one, held_rows + done, 1);
    first_held_id += (int64_t)held_count;
    held_count = open_count = 0;
}

/* Returns the call's id. */
static int64_t hold_row(const struct call_row *row)
{
    if (held_count == MOST_HELD_ROWS ||
        (held_count >= USUALLY_HELD_ROWS && open_count <= FEW_OPEN_CALLS))
        flush();
    open_count++;
    held_rows[held_count] = *row;
    return first_held_id + (int64_t)held_count++;
}

/* DISPATCH_ORDINARY leaves the row's dispatch as it is. */
static void set_return(int64_t id, int64_t duration_ns, int64_t status, enum dispatch dispatch,
                       int64_t aex_count)
{
    if (id < first_held_id || (size_t)(id - first_held_id) >= held_count) {
        STORE_SQL(
            "UPDATE call_records SET duration_ns = ?, status = ?, dispatch = max(dispatch, ?),"
            " aex_count = ? WHERE id = ?",
            INT(duration_ns), INT(status), INT(dispatch),
            INT_IF(aex_count != CALL_VALUE_NULL, aex_count), INT(id));
        return;
    }
    open_count--;
    int64_t *values = held_rows[id - first_held_id].values;
    values[CALL_DURATION_NS] = duration_ns;
    values[CALL_STATUS] = status;
    values[CALL_AEX_COUNT] = aex_count;
    if (dispatch != DISPATCH_ORDINARY)
        values[CALL_DISPATCH] = dispatch;
}

/* A call that could not be stored leaves its children to its own parent. Returns 0 for none. */
static int64_t innermost_stored_id(const struct lane *lane)
{
    size_t depth = lane->depth;
    while (depth && !lane->open_calls[depth - 1].id)
        depth--;
    return depth ? lane->open_calls[depth - 1].id : 0;
}

static bool start_call(struct lane *lane, const struct event *event)
{
    struct id_pair enclave = enclave_row(event->first);
    struct id_pair site = {SITE_IN_NO_FILE, (int32_t)event->second};
    if (event->type == RECORD_ECALL)
        site = call_site_row(event->second);
    /* Either this time or an earlier one is damaged. Forget the earlier one, or every later call
     * would be given that time. */
    if (event->time_ns + LONGEST_STEP_BACK_NS < lane->latest_ns) {
        store.unreadable_events++;
        lane->latest_ns = 0;
    }
    struct started_call call = {.start_ns = never_backwards(lane, event->time_ns)};
    if (enclave.id && site.id && lane->thread_id) {
        bool is_ocall = event->type == RECORD_OCALL || event->type == RECORD_OCALL_SERVED;
        int64_t parent_id = innermost_stored_id(lane);
        call.function_id = function_row(enclave.detail, is_ocall, (int32_t)site.detail);
        thread_extend_back_to(lane, call.start_ns);
        struct call_row row = {{
            [CALL_THREAD_ID] = lane->thread_id,
            [CALL_ENCLAVE_ID] = enclave.id,
            [CALL_FUNCTION_ID] = call.function_id,
            [CALL_PARENT_ID] = parent_id ? parent_id : CALL_VALUE_NULL,
            [CALL_START_NS] = (int64_t)call.start_ns,
            [CALL_DURATION_NS] = CALL_VALUE_NULL,
            [CALL_STATUS] = CALL_VALUE_NULL,
            [CALL_DISPATCH] =
                event->type == RECORD_OCALL_SERVED ? DISPATCH_SERVED : DISPATCH_ORDINARY,
            [CALL_SITE_ID] = site.id == SITE_IN_NO_FILE ? CALL_VALUE_NULL : site.id,
            [CALL_AEX_COUNT] = CALL_VALUE_NULL,
        }};
        call.id = hold_row(&row);
    }
    lane->open_calls = grown(lane->open_calls, lane->depth, sizeof *lane->open_calls);
    lane->open_calls[lane->depth++] = call;
    return call.id;
}

static bool end_call(struct lane *lane, const struct event *event)
{
    if (!lane->depth)
        return false;
    struct started_call call = lane->open_calls[--lane->depth];
    if (!call.id || event->type == RECORD_ABANDON)
        return true;
    /* A switchless worker's AEXs belong to its own ecall, not to the call that it serves. */
    bool has_aex_count = event->second != AEX_NOT_MEASURED &&
                         (event->type == RECORD_RETURN || event->type == RECORD_RETURN_FALLBACK);
    uint64_t end_ns =
        never_backwards(lane, event->time_ns > call.start_ns ? event->time_ns : call.start_ns);
    set_return(call.id, (int64_t)(end_ns - call.start_ns), event->first,
               (enum dispatch)(event->type - RECORD_RETURN),
               has_aex_count ? (int64_t)event->second : CALL_VALUE_NULL);
    return true;
}

REGISTER_TABLE(.handlers[RECORD_ECALL] = start_call, .handlers[RECORD_ECALL_NO_SITE] = start_call,
               .handlers[RECORD_OCALL] = start_call, .handlers[RECORD_OCALL_SERVED] = start_call,
               .handlers[RECORD_RETURN] = end_call, .handlers[RECORD_RETURN_SERVED] = end_call,
               .handlers[RECORD_RETURN_FALLBACK] = end_call,
               .handlers[RECORD_RETURN_UNDECIDED] = end_call, .handlers[RECORD_ABANDON] = end_call,
               .open = find_next_id, .before_commit = flush)
