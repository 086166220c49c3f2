/* Shows SQLite an array of rows as a database file, which exists only as it is read. The layout is
 * SQLite's frozen file format (sqlite.org/fileformat2.html, sections 1.3, 1.6 and 2.1). */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ROWS_FILE_URI "file:rows?vfs=sgxperf-rows"
/* The file's schema is empty, so this is the only way to the rows. */
#define ROWS_FILE_ROOT_PAGE 2
#define ROWS_MOST_COLUMNS 10
#define ROWS_MOST_COUNT 131072
#define ROW_VALUE_NULL (-1)

/* Each row gets a NULL in front, which is how SQLite stores an INTEGER PRIMARY KEY. */
struct integer_rows {
    const int64_t *values; /* one row after another */
    size_t column_count;
    size_t count; /* at least 1 */
};

/* Call this before attaching the file. */
void rows_file_register(void);

/* SQLite caches what it reads until its transaction ends, so show it one array a transaction. */
void rows_file_show(struct integer_rows rows);
