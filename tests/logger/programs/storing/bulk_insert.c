/* bulk_insert DATABASE COUNT...: for each count, reads that many rows from stdin and appends them
 * to the table `numbers` in one transaction. Prints how each went, then the plan of the copy. */
#include "base/bulk_insert.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef WITHOUT_IMPOSTERS
/* As in a build with SQLITE_UNTESTABLE. */
int sqlite3_test_control(int operation, ...)
{
    (void)operation;
    return 0;
}
#endif

static void print_plan(struct database *database)
{
    sqlite3_stmt *plan = database_statement(database, "EXPLAIN " BULK_COPY);
    while (plan && sqlite3_step(plan) == SQLITE_ROW)
        puts((const char *)sqlite3_column_text(plan, 1));
}

int main(int count, char **words)
{
    static int64_t values[ROWS_MOST_COUNT * ROWS_MOST_COLUMNS];
    struct database database;
    bool is_inserted = false;
    database_open(&database, words[1], SQLITE_OPEN_READWRITE);
    for (int i = 2; i < count; i++) {
        size_t row_count =
            fread(values, ROWS_MOST_COLUMNS * sizeof *values, strtoul(words[i], NULL, 10), stdin);
        /* Every fifth time, SQLite has just read its schema again. */
        database_run_script(&database, i % 5 ? "BEGIN IMMEDIATE" : "VACUUM; BEGIN IMMEDIATE");
        is_inserted = bulk_insert(&database, "numbers",
                                  (struct integer_rows){values, ROWS_MOST_COLUMNS, row_count});
        if (SQL(&database, "PRAGMA page_count") != SQL(&database, "PRAGMA main.page_count"))
            database_fail(&database, "a name without a schema no longer means the database");
        database_run_script(&database, "COMMIT");
        puts(is_inserted ? "inserted" : "declined");
    }
    if (is_inserted)
        print_plan(&database);
    (void)fputs(database.error, stderr);
    database_close(&database);
    return database_failed(&database);
}
