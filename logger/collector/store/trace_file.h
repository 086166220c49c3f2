/* The trace as a file: making it, setting an earlier one aside, and asking whose it is. */
#pragma once

#include "base/database.h"

/* What SQLite adds to a trace's path for each of its files. The first is the trace itself. */
#define SQLITE_SUFFIX_COUNT 4
extern const char *const sqlite_suffixes[SQLITE_SUFFIX_COUNT];

struct trace_owner {
    char session_id[SESSION_ID_BYTES]; /* empty if it is no trace of this boot */
    bool shares_our_pids;              /* it was not recorded in another container */
    bool is_paused;
    uint64_t lost_events;
};

struct trace_owner trace_file_owner(const char *path);

/* Returns the path with `insert` before its extension. Free it. */
char *trace_file_name_with(const char *path, const char *insert);

/* Renames the trace to PATH.old. On failure it returns false, with errno set. */
bool trace_file_set_aside(const char *path);

/* Leaves `database` closed, with the error if there was one. */
void trace_file_create(struct database *database, const char *path, const char *session_id,
                       uint32_t allowed_cpus);

/* Sets a key of the table `meta`. */
void trace_file_set(struct database *database, const char *key, struct sql_value value);

#define TRACE_IS_PAUSED                                                                            \
    "SELECT kind = 'pause' FROM marks WHERE kind != 'phase' ORDER BY time_ns DESC LIMIT 1"

/* A write-ahead log lets the trace be read while it grows. It is emptied at 96 pages, which leaves
 * room for one more transaction in 2 MiB. A reader keeps it from being emptied, so it is cut back.
 */
#define TRACE_RECORDING_PRAGMAS                                                                    \
    "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;"                                         \
    "PRAGMA wal_autocheckpoint = 96; PRAGMA journal_size_limit = 2097152;"
