/* Appends rows of integers to a table at a third of the cost of INSERT ... VALUES.
 *
 * Most of that cost is in SQLite's interpreter, which handles each value several times. But between
 * two tables with the same columns and no keys, INSERT ... SELECT * copies whole records. So the
 * rows are shown to SQLite as a finished table, and the target gets a second declaration without
 * its key: an imposter table (sqlite.org/imposter.html), which only this connection sees. SQLite
 * still does all the writing, in the caller's transaction. */
#pragma once

#include "base/database.h"
#include "base/rows_file.h"

/* SQLite copies whole records only if a conflict would abort or roll back. */
#define BULK_COPY "INSERT OR ROLLBACK INTO bulk_target SELECT * FROM bulk_source"

/* The table has an INTEGER PRIMARY KEY, then the rows' columns, and no index. No constraint is
 * checked. Call this at most once a transaction, and for one table only. It returns false, having
 * added nothing, if this build of SQLite has no imposter tables. */
bool bulk_insert(struct database *database, const char *table, struct integer_rows rows);
