#include "budget.h"

#include "base/amounts.h"
#include "spool/chunks.h"
#include "store/lanes.h"

#include <sys/statvfs.h>

#define KIB ((uint64_t)1024)
#define UNLIMITED_BYTES ((uint64_t)1 << 60)
/* A recording leaves this part of the space that it found free, up to the largest reserve. */
#define RESERVED_PART 4
#define LARGEST_RESERVE_BYTES (KIB * KIB * KIB)
/* A row takes at most half as much again as its records. */
#define ROWS_OF(record_bytes) ((record_bytes)*3 / 2)
#define RECORDS_OF(row_bytes) ((row_bytes) / 3 * 2)
/* At worst a record is on the disk three times: in the spool, in the log and in the trace. */
#define DISK_BYTES_PER_RECORD_BYTE 4
/* An enclave's functions and pages become rows that no record accounts for. */
#define TRACE_MARGIN_BYTES (96 * KIB)
#define TIGHT_DISK_BYTES (32 * KIB * KIB)
#define TIGHT_LOG_PAGES 8

static uint64_t free_bytes_at(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks ? disk.f_bavail * disk.f_frsize
                                                      : UNLIMITED_BYTES;
}

static uint64_t file_bytes_at(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? (uint64_t)file.st_size : 0;
}

/* `trace_bytes` includes what is still in the write-ahead log. */
static void grant(struct session_header *session, const char *trace_path, uint64_t trace_bytes,
                  uint64_t claimed_bytes, uint64_t unread_bytes)
{
    uint64_t due_bytes =
        session->disk_reserve_bytes + excess(trace_bytes, file_bytes_at(trace_path));
    uint64_t by_disk = excess(free_bytes_at(trace_path), due_bytes) / DISK_BYTES_PER_RECORD_BYTE;
    uint64_t by_size =
        session->max_size_bytes
            ? RECORDS_OF(excess(session->max_size_bytes, trace_bytes + TRACE_MARGIN_BYTES))
            : UNLIMITED_BYTES;
    session->credit_cause = by_size < by_disk ? STOPPED_BY_MAX_SIZE : STOPPED_BY_DISK;
    session->granted_bytes = claimed_bytes + excess(smaller(by_size, by_disk), unread_bytes);
}

void budget_begin(struct session_header *settings, const char *trace_path)
{
    uint64_t trace_bytes = file_bytes_at(trace_path), free_bytes = free_bytes_at(trace_path);
    uint64_t reserve_bytes = (free_bytes + trace_bytes) / RESERVED_PART;
    settings->disk_reserve_bytes = smaller(reserve_bytes, LARGEST_RESERVE_BYTES);
    uint64_t largest_window_bytes =
        excess(free_bytes, settings->disk_reserve_bytes) / DISK_BYTES_PER_RECORD_BYTE +
        LEAST_KEEP_LAST_BYTES;
    if (settings->keep_last_bytes > largest_window_bytes)
        settings->keep_last_bytes = largest_window_bytes;
    if (settings->keep_last_bytes)
        settings->granted_bytes = UINT64_MAX;
    else
        grant(settings, trace_path, trace_bytes, 0, 0);
}

void budget_renew(const struct spool *spool)
{
    struct session_header *session = spool->session;
    if (!spool_has_chunks(spool) || database_failed(&store.database))
        return;
    uint64_t spare_bytes = excess(free_bytes_at(spool->trace_path), session->disk_reserve_bytes);
    /* The log grows with each commit, however little that adds. */
    if (spare_bytes < TIGHT_DISK_BYTES)
        sqlite3_wal_autocheckpoint(store.database.connection, TIGHT_LOG_PAGES);
    /* A rolling recording grows with its threads, and needs room for its last window's rows. */
    if (session->keep_last_bytes) {
        session->is_disk_tight = chunks_taken_bytes(spool) > session->keep_last_bytes &&
                                 spare_bytes < ROWS_OF(chunks_taken_bytes(spool));
        return;
    }
    /* What is claimed from here on may be counted twice, which is on the safe side. */
    uint64_t claimed_bytes = spool->session->claimed_bytes;
    uint64_t unread_bytes = lanes_unread_bytes();
    int64_t trace_bytes = STORE_SQL("PRAGMA page_count") * STORE_SQL("PRAGMA page_size");
    if (database_failed(&store.database))
        return;
    grant(spool->session, spool->trace_path, (uint64_t)trace_bytes, claimed_bytes, unread_bytes);
}

bool budget_allows_file(const struct spool *spool, uint64_t size_bytes)
{
    return free_bytes_at(spool->trace_path) >
           spool->session->disk_reserve_bytes + ROWS_OF(size_bytes);
}
