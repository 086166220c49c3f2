#include "lost_trace.h"

#include "base/machine.h"
#include "spool/chunks.h"
#include "store/store.h"
#include "store/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WRITERS_NOTICE_US 50000

/* Closing a descriptor of this kind does not drop SQLite's locks. */
static int trace = -1;
static bool was_missing;

void lost_trace_watch(const struct spool *spool)
{
    trace = open(spool->trace_path, O_PATH | O_CLOEXEC);
    was_missing = trace < 0 && errno == ENOENT;
}

/* A checkpoint can make a truncated file long again, with a hole. So this reads the first byte of a
 * page that is never written after the trace is made, and is never 0. */
static bool has_hole(void)
{
    struct database *database = &store.database;
    sqlite3_file *file = NULL;
    int64_t page =
        database->connection
            ? STORE_SQL("SELECT rootpage FROM sqlite_master WHERE name = 'method_events'")
            : 0;
    if (!page || sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_FILE_POINTER,
                                      (void *)&file) != SQLITE_OK)
        return false;
    char type = 0;
    int result = file->pMethods->xRead(file, &type, 1, (page - 1) * STORE_SQL("PRAGMA page_size"));
    return !type && (result == SQLITE_OK || result == SQLITE_IOERR_SHORT_READ);
}

bool lost_trace_is_lost(void)
{
    static off_t longest_bytes;
    struct stat file;
    if (trace < 0)
        return was_missing;
    if (fstat(trace, &file) != 0)
        return errno == ESTALE;
    if (!file.st_nlink || !file.st_size || file.st_size < longest_bytes)
        return true;
    bool has_changed = file.st_size != longest_bytes;
    longest_bytes = file.st_size;
    return has_changed && has_hole();
}

void lost_trace_give_up(struct spool *spool)
{
    spool->session->stop_cause = STOPPED_BY_LOST_TRACE;
    spool->session->stopped_ns = monotonic_ns();
    if (store.database.connection)
        sqlite3_db_config(store.database.connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    store_close();
    spool_lock_gate(spool);
    for (size_t i = 1; i < SQLITE_SUFFIX_COUNT; i++) {
        SCOPED char *path = formatted("%s%s", spool->trace_path, sqlite_suffixes[i]);
        unlink(path);
    }
    /* What is left of a file that was cut short is no database. */
    SCOPED char *own_path = formatted("/proc/self/fd/%d", trace);
    struct stat file;
    if (fstat(trace, &file) == 0 && file.st_nlink)
        (void)!truncate(own_path, 0);
    close(trace);
    spool_end_session(spool);
    spool_remove_if_ended(spool);
    spool_unlock_gate(spool);
    usleep(WRITERS_NOTICE_US);
    if (spool_has_chunks(spool))
        chunks_abandon(spool);
}
