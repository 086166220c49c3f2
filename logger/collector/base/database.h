/* SQLite with cached statements and a sticky error: after the first failure nothing more runs, so
 * callers check once, when they commit. */
#pragma once

#include "base/id_map.h"
#include "spool_format.h"

#include <sqlite3.h>
#include <stdbool.h>

struct database {
    sqlite3 *connection;
    struct id_map statements; /* by the address of their text */
    char error[MESSAGE_BYTES / 2];
    bool is_damaged; /* the error is that the file is corrupt, or no database at all */
};

struct sql_value {
    enum { SQL_END, SQL_NULL, SQL_INTEGER, SQL_TEXT, SQL_BLOB } type;
    int64_t number; /* for a blob, its size */
    const void *bytes;
};

#define INT(value) ((struct sql_value){SQL_INTEGER, (int64_t)(value), NULL})
#define INT_IF(is_known, value)                                                                    \
    ((struct sql_value){(is_known) ? SQL_INTEGER : SQL_NULL, (int64_t)(value), NULL})
#define INT_OR_NULL(value) INT_IF((value) != 0, value)
#define TEXT(text) ((struct sql_value){SQL_TEXT, 0, text}) /* NULL and "" become NULL */
#define BLOB(bytes, size_bytes) ((struct sql_value){SQL_BLOB, (int64_t)(size_bytes), bytes})

void database_open(struct database *database, const char *path, int flags);
void database_close(struct database *database);

static inline bool database_failed(const struct database *database)
{
    return database->error[0];
}

/* Keeps SQLite's result if it is the first error. Returns true if it is no error. */
bool database_check(struct database *database, int result);

/* Fails for a reason of the caller's own, unless there is an error already. */
__attribute__((format(printf, 2, 3))) void database_fail(struct database *database,
                                                         const char *format, ...);

void database_run_script(struct database *database, const char *script);

/* `sql` must stay where it is for as long as the database is open. Returns NULL after a failure. */
sqlite3_stmt *database_statement(struct database *database, const char *sql);

/* Runs a statement, and returns the first column of its first row, or 0. */
#define SQL(database, ...) SQL_WITH_END(database, __VA_ARGS__, {SQL_END, 0, NULL})
#define SQL_WITH_END(database, sql, ...)                                                           \
    database_run(database, sql, (const struct sql_value[]){__VA_ARGS__})
int64_t database_run(struct database *database, const char *sql, const struct sql_value *values);

/* Returns how many rows the last INSERT or UPDATE wrote, or 0 after a failure. */
int database_changes(const struct database *database);

/* Returns the id of the row that the last INSERT added, or 0 if it added none. */
int64_t database_inserted_id(const struct database *database);
