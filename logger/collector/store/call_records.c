/* The table `call_records`. A row is made when its call starts, and is held back until the
 * transaction ends. Most calls return while their row is held; only the others cost an UPDATE. */
#include "base/bulk_insert.h"
#include "store/call_sites.h"
#include "store/enclaves.h"
#include "store/functions.h"
#include "store/long_stretches.h"
#include "store/ocall_sizes.h"
#include "store/ocall_stacks.h"
#include "store/threads.h"
#include "store/turns.h"

#include <string.h>

#define MOST_HELD_ROWS RECORDS_PER_TRANSACTION
#define FEWEST_ROWS_IN_BULK 32
#define LONGEST_STEP_BACK_NS 1000000000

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

_Static_assert(CALL_COLUMN_COUNT <= ROWS_MOST_COLUMNS && MOST_HELD_ROWS <= ROWS_MOST_COUNT,
               "the held rows can be inserted in bulk");

static int64_t held_values[MOST_HELD_ROWS * CALL_COLUMN_COUNT];
static size_t held_count;
static int64_t first_held_id;

static int64_t *held_row(size_t position)
{
    return held_values + position * CALL_COLUMN_COUNT;
}

static void find_next_id(void)
{
    first_held_id = STORE_SQL("SELECT max(id) FROM call_records") + 1;
}

static void insert_one_by_one(void)
{
    struct sql_value values[CALL_COLUMN_COUNT + 1] = {[CALL_COLUMN_COUNT].type = SQL_END};
    for (size_t position = 0; position < held_count; position++) {
        const int64_t *row = held_row(position);
        for (size_t column = 0; column < CALL_COLUMN_COUNT; column++)
            values[column] = INT_IF(row[column] != ROW_VALUE_NULL, row[column]);
        database_run(&store.database,
                     "INSERT OR FAIL INTO call_records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     values);
    }
}

/* SQLite chooses the ids. Other rows already refer to them, so they must be as expected. */
static void release_held_rows(void)
{
    int64_t expected_id = first_held_id + (int64_t)held_count;
    if (held_count)
        find_next_id();
    if (first_held_id != expected_id)
        database_fail(&store.database, "its calls did not get the expected ids");
    held_count = 0;
}

static void insert_held_rows(void)
{
    struct integer_rows rows = {held_values, CALL_COLUMN_COUNT, held_count};
    if (held_count < FEWEST_ROWS_IN_BULK || !bulk_insert(&store.database, "call_records", rows))
        insert_one_by_one();
    release_held_rows();
}

/* Returns the call's id. */
static int64_t hold_row(const int64_t row[CALL_COLUMN_COUNT])
{
    /* A transaction has only one bulk insert, which is kept for its end. */
    if (held_count == MOST_HELD_ROWS) {
        insert_one_by_one();
        release_held_rows();
    }
    memcpy(held_row(held_count), row, CALL_COLUMN_COUNT * sizeof *row);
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
            INT_IF(aex_count != ROW_VALUE_NULL, aex_count), INT(id));
        return;
    }
    int64_t *values = held_row((size_t)(id - first_held_id));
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
    stretch_end(lane, call.start_ns);
    if (enclave.id && site.id && lane->thread_id) {
        bool is_ocall = event->type == RECORD_OCALL || event->type == RECORD_OCALL_SERVED;
        int64_t parent_id = innermost_stored_id(lane);
        call.function_id = function_row(enclave.detail, is_ocall, (int32_t)site.detail);
        thread_extend_back_to(lane, call.start_ns);
        const int64_t row[CALL_COLUMN_COUNT] = {
            [CALL_THREAD_ID] = lane->thread_id,
            [CALL_ENCLAVE_ID] = enclave.id,
            [CALL_FUNCTION_ID] = call.function_id,
            [CALL_PARENT_ID] = parent_id ? parent_id : ROW_VALUE_NULL,
            [CALL_START_NS] = (int64_t)call.start_ns,
            [CALL_DURATION_NS] = ROW_VALUE_NULL,
            [CALL_STATUS] = ROW_VALUE_NULL,
            [CALL_DISPATCH] =
                event->type == RECORD_OCALL_SERVED ? DISPATCH_SERVED : DISPATCH_ORDINARY,
            [CALL_SITE_ID] = site.id == SITE_IN_NO_FILE ? ROW_VALUE_NULL : site.id,
            [CALL_AEX_COUNT] = ROW_VALUE_NULL,
        };
        call.id = hold_row(row);
    }
    if (lane->waiting_stack.function_id)
        ocall_stack_attach_waiting(lane, call);
    lane_open_call(lane, call);
    return call.id;
}

static bool end_call(struct lane *lane, const struct event *event)
{
    if (!lane->depth)
        return false;
    stretch_end(lane, event->time_ns);
    struct started_call call = lane->ended_call = lane->open_calls[--lane->depth];
    if (!call.id || event->type == RECORD_ABANDON)
        return true;
    /* A switchless worker's AEXs belong to its own ecall, not to the call that it serves. */
    bool has_aex_count = event->second != AEX_NOT_MEASURED &&
                         (event->type == RECORD_RETURN || event->type == RECORD_RETURN_FALLBACK);
    uint64_t end_ns =
        never_backwards(lane, event->time_ns > call.start_ns ? event->time_ns : call.start_ns);
    bool has_size = event->type == RECORD_OCALL_RETURN;
    if (has_size && event->second != SIZE_NOT_MEASURED)
        ocall_size_store(call.id, event->second);
    set_return(call.id, (int64_t)(end_ns - call.start_ns), event->first,
               has_size ? DISPATCH_ORDINARY : (enum dispatch)(event->type - RECORD_RETURN),
               has_aex_count ? (int64_t)event->second : ROW_VALUE_NULL);
    return true;
}

REGISTER_TABLE(.handlers[RECORD_ECALL] = start_call, .handlers[RECORD_ECALL_NO_SITE] = start_call,
               .handlers[RECORD_OCALL] = start_call, .handlers[RECORD_OCALL_SERVED] = start_call,
               .handlers[RECORD_RETURN] = end_call, .handlers[RECORD_RETURN_SERVED] = end_call,
               .handlers[RECORD_RETURN_FALLBACK] = end_call,
               .handlers[RECORD_RETURN_UNDECIDED] = end_call, .handlers[RECORD_ABANDON] = end_call,
               .handlers[RECORD_OCALL_RETURN] = end_call, .open = find_next_id,
               .before_commit = insert_held_rows)
