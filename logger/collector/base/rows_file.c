#include "base/rows_file.h"

#include <endian.h>
#include <sqlite3.h>
#include <string.h>

#define PAGE_BYTES 16384
#define FILE_HEADER_BYTES 100
#define INTERIOR_PAGE 5
#define INTERIOR_HEADER_BYTES 12
#define LEAF_PAGE 13
#define LEAF_HEADER_BYTES 8
#define POINTER_BYTES 2
#define KEY_BYTES 3
#define INTERIOR_CELL_BYTES (4 + KEY_BYTES)
/* A leaf's cell: its size, its key, the size of the types, the types, and the values. */
#define LEAF_CELL_BYTES (1 + KEY_BYTES + 1 + (1 + ROWS_MOST_COLUMNS) + 8 * ROWS_MOST_COLUMNS)
#define ROWS_PER_LEAF ((PAGE_BYTES - LEAF_HEADER_BYTES) / (POINTER_BYTES + LEAF_CELL_BYTES))
#define FIRST_LEAF (ROWS_FILE_ROOT_PAGE + 1)
#define MOST_LEAVES (ROWS_MOST_COUNT / ROWS_PER_LEAF + 1)
#define PAGE_COUNT (ROWS_FILE_ROOT_PAGE + MOST_LEAVES)

_Static_assert(LEAF_CELL_BYTES < 128, "a cell's size takes one byte");
_Static_assert(ROWS_MOST_COUNT < 1 << 7 * KEY_BYTES, "a key holds any row's number");
_Static_assert(INTERIOR_HEADER_BYTES + MOST_LEAVES * (POINTER_BYTES + INTERIOR_CELL_BYTES) <
                   PAGE_BYTES,
               "the root page lists every leaf");

static struct integer_rows shown;

static void put16(uint8_t *bytes, size_t value)
{
    bytes[0] = (uint8_t)(value >> 8);
    bytes[1] = (uint8_t)value;
}

static void put32(uint8_t *bytes, size_t value)
{
    put16(bytes, value >> 16);
    put16(bytes + 2, value);
}

/* A variable-length integer, padded so that every cell has the same size. */
static void put_key(uint8_t *bytes, size_t key)
{
    bytes[0] = (uint8_t)(key >> 14 | 0x80);
    bytes[1] = (uint8_t)(key >> 7 | 0x80);
    bytes[2] = key & 0x7f;
}

static void put_page_header(uint8_t *header, uint8_t type, size_t cell_count, size_t cells_offset)
{
    memset(header, 0, LEAF_HEADER_BYTES);
    header[0] = type;
    put16(header + 3, cell_count);
    put16(header + 5, cells_offset);
}

/* Returns the value's serial type, and moves `end` past the fewest bytes that hold it. */
static uint8_t put_value(uint8_t **end, int64_t value)
{
    static const struct {
        uint8_t type, size_bytes;
    } by_least_bytes[] = {{1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 6}, {5, 6}, {6, 8}, {6, 8}};
    if (value >= ROW_VALUE_NULL && value <= 1)
        return value == ROW_VALUE_NULL ? 0 : (uint8_t)(8 + value);
    unsigned index = (unsigned)(63 - __builtin_clrsbll(value)) / 8;
    unsigned size_bytes = by_least_bytes[index].size_bytes;
    uint64_t big_endian = htobe64((uint64_t)value << (64 - 8 * size_bytes));
    memcpy(*end, &big_endian, sizeof big_endian);
    *end += size_bytes;
    return by_least_bytes[index].type;
}

static void put_row(uint8_t *cell, size_t number)
{
    size_t column_count = shown.column_count;
    const int64_t *values = shown.values + number * column_count;
    uint8_t *record = cell + 1 + KEY_BYTES;
    uint8_t *types = record + 2;
    uint8_t *end = types + column_count;
    record[0] = (uint8_t)(end - record);
    record[1] = 0; /* the NULL in front */
    for (size_t column = 0; column < column_count; column++)
        types[column] = put_value(&end, values[column]);
    cell[0] = (uint8_t)(end - record);
    put_key(cell + 1, number);
}

static void put_leaf(uint8_t *page, size_t leaf)
{
    size_t count = 0, offset = PAGE_BYTES;
    for (size_t row = leaf * ROWS_PER_LEAF; row < shown.count && count < ROWS_PER_LEAF; row++) {
        offset -= LEAF_CELL_BYTES;
        put_row(page + offset, row);
        put16(page + LEAF_HEADER_BYTES + POINTER_BYTES * count++, offset);
    }
    put_page_header(page, LEAF_PAGE, count, offset);
}

static void put_root(uint8_t *page)
{
    if (shown.count <= ROWS_PER_LEAF) {
        put_leaf(page, 0);
        return;
    }
    size_t last_leaf = (shown.count - 1) / ROWS_PER_LEAF, offset = PAGE_BYTES;
    for (size_t leaf = 0; leaf < last_leaf; leaf++) {
        offset -= INTERIOR_CELL_BYTES;
        put32(page + offset, FIRST_LEAF + leaf);
        put_key(page + offset + 4, (leaf + 1) * ROWS_PER_LEAF - 1);
        put16(page + INTERIOR_HEADER_BYTES + POINTER_BYTES * leaf, offset);
    }
    put_page_header(page, INTERIOR_PAGE, last_leaf, offset);
    put32(page + LEAF_HEADER_BYTES, FIRST_LEAF + last_leaf);
}

/* The file's header and its empty schema. SQLite also reads parts of this page. */
static void put_first_page(uint8_t *bytes, size_t size_bytes, size_t offset)
{
    static uint8_t page[PAGE_BYTES] = "SQLite format 3\0"
                                      "\0\0"              /* the page size */
                                      "\1\1\0\100\40\40"; /* versions, and fixed fractions */
    put16(page + 16, PAGE_BYTES);
    /* SQLite looks at this when a transaction begins, and empties its cache if it has changed. */
    static uint32_t change_count;
    put32(page + 24, ++change_count);
    put32(page + 28, PAGE_COUNT);
    put32(page + 44, 4); /* the schema format */
    put32(page + 56, SQLITE_UTF8);
    put_page_header(page + FILE_HEADER_BYTES, LEAF_PAGE, 0, PAGE_BYTES);
    memcpy(bytes, page + offset, size_bytes);
}

/* SQLite fixes these signatures. */
/* NOLINTBEGIN(readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int read_file(sqlite3_file *file, void *bytes, int size_bytes, sqlite3_int64 offset)
{
    size_t page_number = (size_t)offset / PAGE_BYTES + 1;
    if (offset + size_bytes <= PAGE_BYTES)
        put_first_page(bytes, (size_t)size_bytes, (size_t)offset);
    else if (size_bytes != PAGE_BYTES || offset % PAGE_BYTES)
        return SQLITE_IOERR_READ;
    else if (page_number == ROWS_FILE_ROOT_PAGE)
        put_root(bytes);
    else
        put_leaf(bytes, page_number - FIRST_LEAF);
    return SQLITE_OK;
}

static int refuse_write(sqlite3_file *file, const void *bytes, int size_bytes, sqlite3_int64 offset)
{
    return SQLITE_READONLY;
}

static int tell_size(sqlite3_file *file, sqlite3_int64 *size_bytes)
{
    *size_bytes = (sqlite3_int64)PAGE_COUNT * PAGE_BYTES;
    return SQLITE_OK;
}

static int answer_zero(sqlite3_file *file)
{
    return 0;
}

static int grant_lock(sqlite3_file *file, int level)
{
    return SQLITE_OK;
}

static int refuse_control(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

/* It poses as writable, since before SQLite 3.35 BEGIN IMMEDIATE fails beside a read-only file. */
static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = answer_zero,
        .xRead = read_file,
        .xWrite = refuse_write,
        .xFileSize = tell_size,
        .xLock = grant_lock,
        .xUnlock = grant_lock,
        .xFileControl = refuse_control,
        .xSectorSize = answer_zero,
        .xDeviceCharacteristics = answer_zero,
    };
    file->pMethods = flags & SQLITE_OPEN_MAIN_DB ? &methods : NULL;
    if (granted)
        *granted = flags;
    return file->pMethods ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int find_no_journal(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    *exists = 0;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size_bytes, char *full_name)
{
    sqlite3_snprintf(size_bytes, full_name, "%s", name);
    return SQLITE_OK;
}
/* NOLINTEND(readability-non-const-parameter) */

void rows_file_register(void)
{
    static sqlite3_vfs vfs = {
        .iVersion = 1,
        .szOsFile = sizeof(sqlite3_file),
        .mxPathname = 64,
        .zName = "sgxperf-rows",
        .xOpen = open_file,
        .xAccess = find_no_journal,
        .xFullPathname = keep_name,
    };
    sqlite3_vfs_register(&vfs, 0);
}

void rows_file_show(struct integer_rows rows)
{
    shown = rows;
}
