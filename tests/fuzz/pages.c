/* libFuzzer on the pages of a trace's calls. What we accept, SQLite must read the same. */
#include "../../analyzer/reader/reader.c" // NOLINT(bugprone-suspicious-include): it has no header
#include "input_file.h"

enum { KNOWN_IDS = 16, CHUNK_ROWS = 50 };

static int64_t number_from(sqlite3 *database, const char *query)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    int64_t number =
        sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
    sqlite3_finalize(statement);
    return number;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    static const uint8_t kinds[KNOWN_IDS] = {0, 1, 1, 1, 2, 2, 2, 2};
    static int64_t cells[COLUMN_COUNT][CHUNK_ROWS];
    write_input(bytes, size_bytes);
    sqlite3 *database = reader_open("file:" INPUT_PATH "?immutable=1");
    if (!database)
        return 0;
    int64_t root_page = number_from(database, "SELECT rootpage FROM sqlite_master");
    struct id_map ids = {kinds, KNOWN_IDS};
    struct cursor *cursor =
        cursor_over_calls(database, (uint32_t)root_page, &(struct known_ids){ids, ids, ids, ids});
    int64_t count = 0;
    int64_t sum = 0;
    while ((count = cursor_fill(cursor, *cells, COLUMN_COUNT, CHUNK_ROWS, CHUNK_ROWS)) > 0)
        for (int row = 0; row < count; row++)
            sum += cells[START_NS][row] % 1000003;
    if (count == 0 &&
        number_from(database, "SELECT cid FROM pragma_table_info('call_records')"
                              " WHERE name = 'start_ns'") == START_NS &&
        number_from(database, "SELECT quick_check = 'ok' FROM pragma_quick_check") == 1)
        assert(sum == number_from(database, "SELECT total(start_ns % 1000003) FROM call_records"));
    cursor_close(cursor);
    reader_close(database);
    return 0;
}
