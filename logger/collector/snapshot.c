#include "snapshot.h"

#include "store/store.h"
#include "store/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The collector's clock may move a call by a few nanoseconds, to keep its thread in order. */
#define CALL_TOLERANCE_NS 10000

/* The snapshot has another name until it is whole. The rest are SQLite's files beside it. */
static char *partial_paths[SQLITE_SUFFIX_COUNT];

static void remove_partial(void)
{
    for (size_t i = 0; i < SQLITE_SUFFIX_COUNT; i++)
        unlink(partial_paths[i]);
}

static void remove_and_end(int signal_number)
{
    remove_partial();
    (void)raise(signal_number);
}

static void name_partial(const char *path)
{
    for (size_t i = 0; i < SQLITE_SUFFIX_COUNT; i++)
        partial_paths[i] = formatted("%s.partial-%d%s", path, getpid(), sqlite_suffixes[i]);
    const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        sigaction(endings[i],
                  &(struct sigaction){.sa_handler = remove_and_end, .sa_flags = SA_RESETHAND},
                  NULL);
    remove_partial();
}

/* The collector takes the gate to finish the trace, so the copy is of before that or after. */
static void copy_trace(struct spool *spool, struct database *copy)
{
    struct database live;
    database_open(&live, spool->trace_path, SQLITE_OPEN_READWRITE);
    database_run_script(&live, "BEGIN; SELECT count(*) FROM meta");
    spool_unlock_gate(spool);
    database_open(copy, partial_paths[0], SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database_run_script(copy, "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF");
    if (database_failed(&live)) {
        database_fail(copy, "%s", live.error);
        copy->is_damaged = live.is_damaged;
    }
    sqlite3_backup *backup = database_failed(copy) ? NULL
                                                   : sqlite3_backup_init(copy->connection, "main",
                                                                         live.connection, "main");
    database_check(copy, backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR);
    database_check(copy, sqlite3_backup_finish(backup));
    database_close(&live);
    database_close(copy);
}

/* The rare facts were copied a moment after the calls. */
static void drop_later_facts(struct database *database, uint64_t end_ns)
{
    static const char *const statements[] = {
        "DELETE FROM marks WHERE time_ns > ?1",
        "UPDATE processes SET end_ns = NULL, exit_status = NULL WHERE end_ns > ?1",
        "UPDATE processes SET killed_ns = NULL, killed_by = NULL WHERE killed_ns > ?1",
        "UPDATE enclaves SET destroy_thread_id = NULL, destroy_start_ns = NULL,"
        " destroy_duration_ns = NULL WHERE destroy_start_ns > ?1",
        "DELETE FROM enclaves WHERE create_start_ns > ?1"
        " OR process_id IN (SELECT id FROM processes WHERE start_ns > ?1)",
        "DELETE FROM threads WHERE process_id IN (SELECT id FROM processes WHERE start_ns > ?1)"
        " OR (start_ns > ?1 AND id NOT IN (SELECT coalesce(create_thread_id, 0) FROM enclaves"
        " UNION SELECT coalesce(destroy_thread_id, 0) FROM enclaves"
        " UNION SELECT thread_id FROM call_records))",
        "DELETE FROM thread_windows WHERE ?1 AND thread_id NOT IN (SELECT id FROM threads)",
        "DELETE FROM processes WHERE start_ns > ?1",
    };
    for (size_t i = 0; i < sizeof statements / sizeof *statements; i++)
        SQL(database, statements[i], INT(end_ns));
}

static void describe(struct database *database, uint64_t end_ns, struct snapshot_cause cause)
{
    trace_file_set(database, "snapshot_ns", INT(end_ns));
    trace_file_set(database, "snapshot_cause", TEXT(cause.name));
    if (cause.call_start_ns)
        SQL(database,
            "REPLACE INTO meta SELECT 'snapshot_call_id', id FROM (SELECT id, abs(start_ns - ?1)"
            " + abs(duration_ns - ?2) AS miss_ns FROM call_records) WHERE miss_ns < ?3"
            " ORDER BY miss_ns LIMIT 1",
            INT(cause.call_start_ns), INT(cause.call_duration_ns), INT(CALL_TOLERANCE_NS));
}

static bool give_name(const char *path)
{
    if (renameat2(AT_FDCWD, partial_paths[0], AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    return errno == EINVAL && link(partial_paths[0], path) == 0;
}

int snapshot_write(struct spool *spool, const struct window *window, struct snapshot_cause cause,
                   const char *path)
{
    name_partial(path);
    struct database *database = &store.database;
    copy_trace(spool, database);
    spool->is_read_only = true;
    store.snapshot = window;
    if (!database_failed(database))
        store_open(spool, partial_paths[0]);
    /* If the program ended meanwhile, the copy is its whole trace. */
    if (STORE_SQL("SELECT value = 'recording' FROM meta WHERE key = 'state'")) {
        store_finish();
        if (spool->session->keep_last_bytes)
            drop_later_facts(database, window->end_ns);
        describe(database, window->end_ns, cause);
    }
    store_close();
    if (!database_failed(database) && !give_name(path))
        database_fail(database, "%s", strerror(errno));
    remove_partial();
    if (!database_failed(database))
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "%s: cannot be written: %s\n", path, database->error);
    return database->is_damaged ? EXIT_DAMAGED : EXIT_TROUBLE;
}
