#include "base/bulk_insert.h"

#include "base/memory.h"

#include <string.h>

static bool is_declared(const struct database *database, const char *schema, const char *table)
{
    return sqlite3_table_column_metadata(database->connection, schema, table, NULL, NULL, NULL,
                                         NULL, NULL, NULL) == SQLITE_OK;
}

static int64_t root_page_of(struct database *database, const char *table)
{
    return SQL(database, "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?",
               TEXT(table));
}

static void declare_imposter(struct database *database, const char *schema, const char *table,
                             int64_t root_page, size_t column_count)
{
    static const char columns[] = ",a,b,c,d,e,f,g,h,i,j";
    _Static_assert(sizeof columns / 2 == ROWS_MOST_COLUMNS, "every column has a name");
    SCOPED char *sql =
        formatted("CREATE TABLE %s (id%.*s)", table, (int)(2 * column_count), columns);
    sqlite3_test_control(SQLITE_TESTCTRL_IMPOSTER, database->connection, schema, 1, (int)root_page);
    database_run_script(database, sql);
    /* The schema that is named here stays the default for later pragmas and declarations. */
    sqlite3_test_control(SQLITE_TESTCTRL_IMPOSTER, database->connection, "main", 0, 0);
}

/* SQLite forgets an imposter whenever it reads the schema again. */
static bool declare_target(struct database *database, const char *table, size_t column_count)
{
    static bool lacks_imposters;
    if (lacks_imposters || is_declared(database, "main", "bulk_target"))
        return !lacks_imposters;
    int64_t root_page = root_page_of(database, table);
    if (!root_page)
        return false;
    declare_imposter(database, "main", "bulk_target", root_page, column_count);
    /* Such a build has just made a real table. */
    lacks_imposters = root_page_of(database, "bulk_target");
    if (lacks_imposters)
        database_run_script(database, "DROP TABLE bulk_target");
    return !lacks_imposters;
}

static void declare_source(struct database *database, size_t column_count)
{
    if (!sqlite3_db_filename(database->connection, "bulk")) {
        rows_file_register();
        /* With a small cache the pages stay in the processor's own. */
        database_run_script(database,
                            "ATTACH '" ROWS_FILE_URI "' AS bulk; PRAGMA bulk.cache_size = 4");
    }
    if (!is_declared(database, "bulk", "bulk_source"))
        declare_imposter(database, "bulk", "bulk_source", ROWS_FILE_ROOT_PAGE, column_count);
}

bool bulk_insert(struct database *database, const char *table, struct integer_rows rows)
{
    if (database_failed(database) || !declare_target(database, table, rows.column_count))
        return false;
    declare_source(database, rows.column_count);
    rows_file_show(rows);
    database_run_script(database, BULK_COPY);
    return true;
}
