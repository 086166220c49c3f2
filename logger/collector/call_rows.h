/* Collects rows of call_records, and inserts them many at a time. A row is made when its call
 * starts; most calls return while it is still here, and only the others cost an UPDATE. */
#ifndef SGXPERF_CALL_ROWS_H
#define SGXPERF_CALL_ROWS_H

#include "database.h"

#define CALL_VALUE_NULL (-1)

enum dispatch { DISPATCH_ORDINARY, DISPATCH_SERVED, DISPATCH_FALLBACK, DISPATCH_UNDECIDED };

/* In the table's order. */
enum call_column {
    CALL_THREAD_ID,
    CALL_ENCLAVE_ID,
    CALL_FUNCTION_ID,
    CALL_PARENT_ID,
    CALL_START_NS,
    CALL_DURATION_NS,
    CALL_STATUS,
    CALL_DISPATCH,
    CALL_SITE_ID,
    CALL_AEX_COUNT,
    CALL_COLUMN_COUNT,
};

struct call_row {
    int64_t values[CALL_COLUMN_COUNT];
};

struct call_rows {
    struct database *database;
    struct call_row *rows;
    size_t count;
    size_t open_count; /* of those rows */
    int64_t first_id;
    char *insert_many;
    char *insert_one;
};

void call_rows_open(struct call_rows *calls, struct database *database);

/* Returns the call's id. */
int64_t call_rows_add(struct call_rows *calls, const struct call_row *row);

/* DISPATCH_ORDINARY leaves the row's dispatch as it is. */
void call_rows_set_return(struct call_rows *calls, int64_t id, int64_t duration_ns, int64_t status,
                          enum dispatch dispatch, int64_t aex_count);

void call_rows_flush(struct call_rows *calls);
void call_rows_close(struct call_rows *calls);

#endif
