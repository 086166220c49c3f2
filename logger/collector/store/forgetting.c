/* Keeps a rolling recording's trace small while processes, enclaves and marks come and go.
 *
 * Their rows are made at once, because the calls that refer to them are read only much later. The
 * scratch table spool_passing follows each process and enclave until it is forgotten. */
#include "base/machine.h"
#include "spool/orphans.h"
#include "store/call_sites.h"
#include "store/enclaves.h"
#include "store/processes.h"
#include "store/thread_windows.h"

/* This many of each kind are kept however old they are, for the sake of quiet threads. */
#define FEWEST_KEPT 256
/* Within the window, one of each kind is kept for this many bytes of it. */
#define WINDOW_BYTES_PER_KEPT 1024
#define ENTRIES_BETWEEN_PASSES 64
#define PASS_INTERVAL_NS 1000000000

static uint32_t read_cells[CATALOG_CELLS];
static size_t read_cell_count, new_entry_count;
static uint64_t next_pass_ns;

static bool add_entry(UNUSED struct lane *lane, const struct event *event)
{
    const struct entry_origin *origin = event->payload;
    uint32_t entry = event->first;
    if (event->payload_bytes < sizeof *origin)
        return false;
    if (event->second == ENTRY_SITE) {
        call_site_row(entry);
        return true;
    }
    if ((entry & ENTRY_IN_CELL) && read_cell_count < CATALOG_CELLS)
        read_cells[read_cell_count++] = entry % CATALOG_CELLS;
    bool is_process = event->second == ENTRY_PROCESS;
    int64_t id = is_process ? process_row(entry) : enclave_row(entry).id;
    if (id)
        STORE_SQL("INSERT OR IGNORE INTO spool_passing VALUES (?, ?, ?, ?, ?, ?, NULL)", INT(entry),
                  INT_IF(is_process, id), INT_IF(!is_process, id), INT(origin->owner),
                  INT_IF(is_process, origin->inherited_entry), INT(event->time_ns));
    new_entry_count++;
    return id;
}

static void note_ends(uint64_t now_ns)
{
    database_run_script(
        &store.database,
        "UPDATE spool_passing SET ended_ns = coalesce("
        " (SELECT end_ns FROM processes WHERE id = spool_passing.process_id),"
        " (SELECT destroy_start_ns + destroy_duration_ns FROM enclaves WHERE id = enclave_id),"
        " (SELECT create_start_ns FROM enclaves WHERE id = enclave_id AND status != 0))"
        " WHERE ended_ns IS NULL");
    for (int64_t entry = 0;
         (entry = STORE_SQL("SELECT min(entry) FROM spool_passing WHERE entry > ?"
                            " AND process_id NOT NULL AND ended_ns IS NULL",
                            INT(entry)));) {
        int64_t owner = STORE_SQL("SELECT owner FROM spool_passing WHERE entry = ?", INT(entry));
        int64_t added_ns =
            STORE_SQL("SELECT added_ns FROM spool_passing WHERE entry = ?", INT(entry));
        if (owner_is_gone(store.spool, (uint32_t)owner, (uint64_t)added_ns))
            STORE_SQL("UPDATE spool_passing SET ended_ns = ? WHERE entry = ?", INT(now_ns),
                      INT(entry));
    }
}

/* `ranked` gives a time, by its rank from the newest. Returns the time until which all can go. */
static uint64_t limit_ns_of(const char *ranked)
{
    const struct session_header *session = store.spool->session;
    uint64_t most_kept = session->keep_last_bytes / WINDOW_BYTES_PER_KEPT + FEWEST_KEPT;
    uint64_t may_go_ns = (uint64_t)STORE_SQL(ranked, INT(FEWEST_KEPT));
    uint64_t must_go_ns = (uint64_t)STORE_SQL(ranked, INT(most_kept));
    uint64_t dropped_ns = session->dropped_until_ns;
    uint64_t limit_ns = may_go_ns < dropped_ns ? may_go_ns : dropped_ns;
    return limit_ns > must_go_ns ? limit_ns : must_go_ns;
}

#define RANKED_END(column)                                                                         \
    "SELECT ended_ns FROM spool_passing WHERE " column " NOT NULL AND ended_ns NOT NULL"           \
    " ORDER BY ended_ns DESC LIMIT 1 OFFSET ?"
#define DOOMED(column) "(SELECT " column " FROM spool_doomed WHERE " column " NOT NULL)"

static void forget_processes_and_enclaves(void)
{
    /* A process is kept while one that was forked from it may call its enclaves. */
    STORE_SQL("INSERT INTO spool_doomed SELECT process_id, enclave_id, ended_ns FROM spool_passing"
              " WHERE ended_ns <= iif(process_id, ?, ?) AND entry NOT IN"
              " (SELECT inherited_entry FROM spool_passing WHERE inherited_entry NOT NULL)",
              INT(limit_ns_of(RANKED_END("process_id"))),
              INT(limit_ns_of(RANKED_END("enclave_id"))));
    uint64_t until_ns = (uint64_t)STORE_SQL("SELECT max(ended_ns) FROM spool_doomed");
    if (!until_ns)
        return;
    window_forget_until(until_ns);
    /* clang-format off */
    database_run_script(&store.database,
        "INSERT INTO spool_doomed SELECT NULL, id, 0 FROM enclaves"
        " WHERE process_id IN " DOOMED("process_id") ";"
        "DELETE FROM enclaves WHERE id IN " DOOMED("enclave_id") ";"
        /* A forked child can destroy its parent's enclave. */
        "UPDATE enclaves SET destroy_thread_id = NULL WHERE destroy_thread_id IN"
        " (SELECT id FROM threads WHERE process_id IN " DOOMED("process_id") ");"
        "DELETE FROM threads WHERE process_id IN (SELECT process_id FROM spool_passing)"
        " AND id NOT IN (SELECT coalesce(create_thread_id, 0) FROM enclaves"
        "  UNION SELECT coalesce(destroy_thread_id, 0) FROM enclaves);"
        "DELETE FROM processes WHERE id IN " DOOMED("process_id") ";"
        /* A thread's key has its process's entry in the high half. */
        "DELETE FROM spool_rows WHERE key >> 32 != 0 AND row_id NOT IN (SELECT id FROM threads);"
        "DELETE FROM spool_rows WHERE key IN (SELECT entry FROM spool_passing"
        " WHERE process_id IN " DOOMED("process_id") " OR enclave_id IN " DOOMED("enclave_id") ");"
        "DELETE FROM spool_passing"
        " WHERE process_id IN " DOOMED("process_id") " OR enclave_id IN " DOOMED("enclave_id") ";"
        "DELETE FROM spool_doomed");
    /* clang-format on */
    caches_clear();
}

/* The last phase and the last pause or resumption before the limit are still in force. */
static void forget_marks(void)
{
    uint64_t limit_ns =
        limit_ns_of("SELECT time_ns FROM marks ORDER BY time_ns DESC LIMIT 1 OFFSET ?");
    STORE_SQL("DELETE FROM marks WHERE time_ns < iif(kind = 'phase',"
              " (SELECT max(time_ns) FROM marks WHERE time_ns <= ?1 AND kind = 'phase'),"
              " (SELECT max(time_ns) FROM marks WHERE time_ns <= ?1 AND kind != 'phase'))",
              INT(limit_ns));
    if (database_changes(&store.database))
        window_raise(limit_ns);
}

static void forget(bool is_last_turn, UNUSED bool is_awaited)
{
    uint64_t now_ns = monotonic_ns();
    if (!store.spool->session->keep_last_bytes || is_last_turn ||
        (new_entry_count < ENTRIES_BETWEEN_PASSES && now_ns < next_pass_ns))
        return;
    if (new_entry_count) {
        note_ends(now_ns);
        forget_processes_and_enclaves();
    }
    forget_marks();
    new_entry_count = 0;
    next_pass_ns = now_ns + PASS_INTERVAL_NS;
}

static void free_cells(void)
{
    for (; read_cell_count && !store.spool->is_read_only; read_cell_count--)
        store.spool->session->is_cell_taken[read_cells[read_cell_count - 1]] = 0;
}

static void drop_uncommitted(void)
{
    read_cell_count = 0;
}

REGISTER_TABLE(.handlers[RECORD_ENTRY_ADDED] = add_entry,
               .create_scratch =
                   "CREATE TABLE spool_passing (entry INTEGER PRIMARY KEY, process_id, enclave_id,"
                   " owner, inherited_entry, added_ns, ended_ns);"
                   "CREATE TABLE spool_doomed (process_id, enclave_id, ended_ns)",
               .drop_scratch =
                   "DROP TABLE IF EXISTS spool_passing; DROP TABLE IF EXISTS spool_doomed",
               .caught_up = forget, .after_commit = free_cells, .close = drop_uncommitted)
