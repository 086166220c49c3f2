// Scans a table of integers in rowid order, straight from its pages.
//
// SQLite's interpreter spends several times as long on a row as all the rest of the reader. The
// layout is SQLite's frozen file format (sqlite.org/fileformat2.html, sections 1.6 and 2.1). It is
// only valid for a database without a journal that nobody writes to.
#pragma once

#include <sqlite3.h>
#include <stdint.h>

enum { SCAN_MAX_COLUMNS = 16 };

enum cell_type { CELL_NULL, CELL_INTEGER, CELL_OTHER };

struct record {
    int64_t rowid;
    int64_t values[SCAN_MAX_COLUMNS];
    uint8_t types[SCAN_MAX_COLUMNS];
};

// Returns NULL without memory. The database must outlive the scan.
struct scan *scan_open(sqlite3 *database, uint32_t root_page);
void scan_close(struct scan *scan);

// Reads the next row's first columns. Returns SQLITE_ROW, SQLITE_DONE or an error.
int scan_next(struct scan *scan, struct record *record, int column_count);
