#include "call_rows.h"

#include "memory.h"

#define ROWS_PER_INSERT 64
#define USUALLY_HELD_ROWS ((size_t)32 * ROWS_PER_INSERT) /* they fit in the processor's cache */
#define MOST_HELD_ROWS ((size_t)1024 * ROWS_PER_INSERT)
/* Each call that is still open at a flush costs an UPDATE, so deep nesting puts the flush off. */
#define FEW_OPEN_CALLS 64

/* SQLite gives each row the highest id plus one, which is faster than being told the same. */
static char *insert_statement(int row_count)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "INSERT OR FAIL INTO call_records VALUES ");
    for (int row = 0; row < row_count; row++)
        sqlite3_str_appendf(sql, "%s(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row ? "," : "");
    return checked(sqlite3_str_finish(sql));
}

void call_rows_open(struct call_rows *calls, struct database *database)
{
    *calls = (struct call_rows){.database = database,
                                .rows = allocate_zeroed(MOST_HELD_ROWS, sizeof *calls->rows),
                                .first_id = SQL(database, "SELECT max(id) FROM call_records") + 1,
                                .insert_many = insert_statement(ROWS_PER_INSERT),
                                .insert_one = insert_statement(1)};
}

int64_t call_rows_add(struct call_rows *calls, const struct call_row *row)
{
    if (calls->count == MOST_HELD_ROWS ||
        (calls->count >= USUALLY_HELD_ROWS && calls->open_count <= FEW_OPEN_CALLS))
        call_rows_flush(calls);
    calls->open_count++;
    calls->rows[calls->count] = *row;
    return calls->first_id + (int64_t)calls->count++;
}

void call_rows_set_return(struct call_rows *calls, int64_t id, int64_t duration_ns, int64_t status,
                          enum dispatch dispatch, int64_t aex_count)
{
    if (id < calls->first_id || (size_t)(id - calls->first_id) >= calls->count) {
        SQL(calls->database,
            "UPDATE call_records SET duration_ns = ?, status = ?, dispatch = max(dispatch, ?),"
            " aex_count = ? WHERE id = ?",
            INT(duration_ns), INT(status), INT(dispatch),
            INT_IF(aex_count != CALL_VALUE_NULL, aex_count), INT(id));
        return;
    }
    calls->open_count--;
    int64_t *values = calls->rows[id - calls->first_id].values;
    values[CALL_DURATION_NS] = duration_ns;
    values[CALL_STATUS] = status;
    values[CALL_AEX_COUNT] = aex_count;
    if (dispatch != DISPATCH_ORDINARY)
        values[CALL_DISPATCH] = dispatch;
}

static void insert(struct database *database, const char *sql, const struct call_row *rows,
                   size_t count)
{
    sqlite3_stmt *statement = database_statement(database, sql);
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
    database_check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void call_rows_flush(struct call_rows *calls)
{
    size_t done = 0;
    for (; calls->count - done >= ROWS_PER_INSERT; done += ROWS_PER_INSERT)
        insert(calls->database, calls->insert_many, calls->rows + done, ROWS_PER_INSERT);
    for (; done < calls->count; done++)
        insert(calls->database, calls->insert_one, calls->rows + done, 1);
    calls->first_id += (int64_t)calls->count;
    calls->count = calls->open_count = 0;
}

void call_rows_close(struct call_rows *calls)
{
    free(calls->rows);
    sqlite3_free(calls->insert_many);
    sqlite3_free(calls->insert_one);
}
