/* The table `ocall_size_blocks`. A row for each ocall would double the cost of storing it, so the
 * sizes of neighbouring calls share one. */
#include "store/ocall_sizes.h"

#include "store/table.h"

#include <string.h>

#define CALLS_PER_BLOCK 128 /* as in the view call_costs */
#define MOST_DIGITS 10
#define NO_BLOCK (-1)

/* Calls return nearly in the order of their ids, so one block in memory is enough. */
static int64_t held_block = NO_BLOCK;
static uint32_t held_sizes[CALLS_PER_BLOCK];
static int64_t last_stored_block;

static size_t digit_count(uint32_t number)
{
    size_t count = 1;
    for (; number >= 10; number /= 10)
        count++;
    return count;
}

static void store_held_block(void)
{
    if (held_block == NO_BLOCK)
        return;
    size_t count = 0;
    uint32_t largest = 0;
    for (size_t i = 0; i < CALLS_PER_BLOCK; i++) {
        if (held_sizes[i] == SIZE_NOT_MEASURED)
            continue;
        count = i + 1;
        largest = held_sizes[i] > largest ? held_sizes[i] : largest;
    }
    size_t width = digit_count(largest);
    char text[CALLS_PER_BLOCK * MOST_DIGITS + 1];
    memset(text, ' ', count * width);
    text[count * width] = '\0';
    for (size_t i = 0; i < count; i++) {
        uint32_t rest = held_sizes[i];
        if (rest == SIZE_NOT_MEASURED)
            continue;
        char *digit = text + (i + 1) * width;
        do
            *--digit = (char)('0' + rest % 10);
        while (rest /= 10);
    }
    STORE_SQL("REPLACE INTO ocall_size_blocks VALUES (?, ?, ?)", INT(held_block), INT(width),
              TEXT(text));
    if (held_block > last_stored_block)
        last_stored_block = held_block;
    held_block = NO_BLOCK;
}

static uint32_t size_in(const unsigned char *field, size_t width)
{
    uint32_t size_bytes = 0;
    for (size_t i = 0; i < width; i++)
        size_bytes = size_bytes * 10 + (field[i] == ' ' ? 0 : (uint32_t)field[i] - '0');
    return field[width - 1] == ' ' ? SIZE_NOT_MEASURED : size_bytes;
}

static void read_held_block(void)
{
    sqlite3_stmt *row = database_statement(
        &store.database, "SELECT width, sizes FROM ocall_size_blocks WHERE id = ?");
    if (!row)
        return;
    sqlite3_bind_int64(row, 1, held_block);
    if (sqlite3_step(row) == SQLITE_ROW) {
        size_t width = (size_t)sqlite3_column_int64(row, 0);
        const unsigned char *text = sqlite3_column_text(row, 1);
        size_t count = width ? (size_t)sqlite3_column_bytes(row, 1) / width : 0;
        for (size_t i = 0; i < count && i < CALLS_PER_BLOCK; i++)
            held_sizes[i] = size_in(text + i * width, width);
    }
    database_check(&store.database, sqlite3_reset(row));
}

void ocall_size_store(int64_t call_id, uint32_t size_bytes)
{
    if (call_id / CALLS_PER_BLOCK != held_block) {
        store_held_block();
        held_block = call_id / CALLS_PER_BLOCK;
        for (size_t i = 0; i < CALLS_PER_BLOCK; i++)
            held_sizes[i] = SIZE_NOT_MEASURED;
        if (held_block <= last_stored_block)
            read_held_block();
    }
    held_sizes[call_id % CALLS_PER_BLOCK] = size_bytes;
}

/* No block has a higher number than this, and an earlier release's trace need not have the table.
 */
static void find_last_block(void)
{
    last_stored_block = STORE_SQL("SELECT max(id) FROM call_records") / CALLS_PER_BLOCK;
}

static void drop_held_block(void)
{
    held_block = NO_BLOCK;
}

REGISTER_TABLE(.open = find_last_block, .before_commit = store_held_block, .close = drop_held_block)
