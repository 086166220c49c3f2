#include "base/database.h"

#include "base/memory.h"

#include <string.h>

#define BUSY_TIMEOUT_MS 2000

bool database_check(struct database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    int system_error = result == SQLITE_CANTOPEN || result == SQLITE_IOERR
                           ? sqlite3_system_errno(database->connection)
                           : 0;
    /* After a failed commit, only the file knows why. */
    if (result == SQLITE_IOERR && !system_error)
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &system_error);
    if (database_failed(database))
        return false;
    database->is_damaged = result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
    (void)snprintf(database->error, sizeof database->error, "%s",
                   system_error ? strerror(system_error) : sqlite3_errmsg(database->connection));
    return false;
}

void database_fail(struct database *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!database_failed(database))
        (void)vsnprintf(database->error, sizeof database->error, format, arguments);
    va_end(arguments);
}

void database_open(struct database *database, const char *path, int flags)
{
    *database = (struct database){0};
    /* ATTACH needs URIs, but a path that begins with "file:" must not be taken for one. */
    SCOPED char *name = formatted("%s%s", strncmp(path, "file:", 5) == 0 ? "./" : "", path);
    flags |= SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    if (database_check(database, sqlite3_open_v2(name, &database->connection, flags, NULL)))
        sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < database->statements.capacity; i++)
        sqlite3_finalize((sqlite3_stmt *)database->statements.slots[i].value.id);
    id_map_clear(&database->statements);
    sqlite3_close(database->connection);
    database->connection = NULL;
}

void database_run_script(struct database *database, const char *script)
{
    if (!database_failed(database))
        database_check(database, sqlite3_exec(database->connection, script, NULL, NULL, NULL));
}

sqlite3_stmt *database_statement(struct database *database, const char *sql)
{
    if (database_failed(database))
        return NULL;
    const struct id_pair *cached = id_map_find(&database->statements, (uintptr_t)sql);
    if (cached)
        return (sqlite3_stmt *)cached->id;
    sqlite3_stmt *statement = NULL;
    if (database_check(database,
                       sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL)))
        id_map_add(&database->statements, (uintptr_t)sql, (struct id_pair){(intptr_t)statement, 0});
    return statement;
}

static void bind(sqlite3_stmt *statement, int position, struct sql_value value)
{
    if (value.type == SQL_INTEGER)
        sqlite3_bind_int64(statement, position, value.number);
    else if (value.type == SQL_TEXT && value.bytes && *(const char *)value.bytes)
        sqlite3_bind_text(statement, position, value.bytes, -1, SQLITE_STATIC);
    else if (value.type == SQL_BLOB)
        sqlite3_bind_blob64(statement, position, value.bytes, (uint64_t)value.number,
                            SQLITE_STATIC);
    else
        sqlite3_bind_null(statement, position);
}

int64_t database_run(struct database *database, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = database_statement(database, sql);
    if (!statement)
        return 0;
    for (int i = 0; values[i].type != SQL_END; i++)
        bind(statement, i + 1, values[i]);
    int result = sqlite3_step(statement);
    int64_t first = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    database_check(database, result);
    database_check(database, sqlite3_reset(statement));
    return first;
}

int database_changes(const struct database *database)
{
    return database_failed(database) ? 0 : sqlite3_changes(database->connection);
}

int64_t database_inserted_id(const struct database *database)
{
    return database_changes(database) ? sqlite3_last_insert_rowid(database->connection) : 0;
}
