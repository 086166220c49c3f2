#include "store/processes.h"

#include "base/machine.h"
#include "paging_gaps.h"
#include "runtimes/runtime.h"
#include "spool/exit_watch.h"
#include "store/measurements.h"
#include "symbols/modules.h"

#include <string.h>

#define THAT_LACKS_VERSION " WHERE id = ? AND mode = 'simulation' AND runtime_version IS NULL"

void process_note_enclave_sdk(int64_t process_id, const char *version)
{
    STORE_SQL("UPDATE processes SET runtime_version = ?" THAT_LACKS_VERSION, TEXT(version),
              INT(process_id));
}

void process_share_enclave_sdk(int64_t process_id, int64_t earlier_id)
{
    STORE_SQL("UPDATE processes SET runtime_version = (SELECT runtime_version FROM processes"
              " WHERE id = ? AND mode = 'simulation')" THAT_LACKS_VERSION,
              INT(earlier_id), INT(process_id));
}

static void note_paging(void)
{
    const struct session_header *session = store.spool->session;
    SCOPED char *source = checked(strndup(session->paging_source, sizeof session->paging_source));
    SCOPED char *reason = checked(strndup(session->paging_reason, MESSAGE_BYTES));
    if (source[0] || reason[0])
        measurement_note("paging", source, reason);
    else
        measurement_note_unrequested("paging", "record with `sudo sgxperf record --paging`");
    for (enum paging_gap gap = 0; gap < PAGING_GAP_COUNT; gap++)
        if (session->paging_gaps & 1U << gap)
            measurement_note(paging_gap_texts[gap].topic, NULL, paging_gap_texts[gap].reason);
}

static int64_t add_process(uint32_t entry)
{
    SCOPED struct process_entry *process = READ_ENTRY(entry, ENTRY_PROCESS, sizeof *process);
    if (!process)
        return 0;
    exit_watch_add(process->pid);
    if (process->aex_mode > AEX_TRACE) {
        store.unreadable_events++;
        process->aex_mode = AEX_OFF;
    }
    process->start_ns = possible_or(process->start_ns, store.spool->session->start_ns);
    process->attach_start_ns = possible_or(process->attach_start_ns, 0);
    process->attach_duration_ns = possible_or(process->attach_duration_ns, 0);
    const char *const aex_methods[] = {NULL, "count", "trace"};
    SCOPED char *aex_reason = READ_ENTRY(process->aex_reason_entry, ENTRY_TEXT, 0);
    if (process->aex_mode || aex_reason)
        measurement_note("aex", aex_methods[process->aex_mode], aex_reason);
    else
        measurement_note_unrequested("aex", "record with --aex count");
    note_paging();

    const struct module *library = module_of(store.spool, process->runtime_module_entry);
    const struct symbols *symbols = library ? library->symbols : NULL;
    struct library_facts facts =
        runtime_of(symbols)->describe_library(library ? basename(library->path) : "", symbols);
    SCOPED char *version = facts.version;
    if (!facts.mode && process->mode)
        facts.mode = process->mode == MODE_HARDWARE ? "hardware" : "simulation";
    return row_remember(
        entry,
        STORE_INSERT(
            "INSERT INTO processes (pid, parent_pid, executable, runtime, runtime_version, mode,"
            " start_ns, attach_start_ns, attach_duration_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            INT(process->pid), INT(process->parent_pid), TEXT((const char *)(process + 1)),
            TEXT(facts.runtime), TEXT(version), TEXT(facts.mode), INT(process->start_ns),
            INT_OR_NULL(process->attach_start_ns),
            INT_IF(process->attach_start_ns, process->attach_duration_ns)));
}

int64_t process_row(uint32_t entry)
{
    int64_t id = row_recall(entry);
    return id ? id : add_process(entry);
}

static bool end_process(UNUSED struct lane *lane, const struct event *event)
{
    int64_t id = process_row(event->first);
    STORE_SQL("UPDATE processes SET end_ns = ?, exit_status = ? WHERE id = ?", INT(event->time_ns),
              INT(event->second), INT(id));
    return id;
}

/* A process that calls exec has a row for each program, and only the last one exits. */
#define LAST_WITH_PID "(SELECT id FROM processes WHERE pid = ?1 ORDER BY id DESC LIMIT 1)"

static bool has_no_end(uint32_t pid)
{
    return STORE_SQL("SELECT end_ns IS NULL FROM processes WHERE id = " LAST_WITH_PID, INT(pid));
}

#define THAT_HAS_NOT_ENDED " WHERE id = " LAST_WITH_PID " AND end_ns IS NULL AND start_ns < ?2"

static void store_seen_end(struct seen_exit seen)
{
    if (seen.status >= 0)
        STORE_SQL("UPDATE processes SET end_ns = ?2, exit_status = ?3" THAT_HAS_NOT_ENDED,
                  INT(seen.pid), INT(seen.time_ns), INT(seen.status));
    /* An earlier recorder may have begun the trace. */
    else if (STORE_SQL("SELECT 1 FROM pragma_table_info('processes') WHERE name = 'killed_ns'"))
        STORE_SQL("UPDATE processes SET killed_ns = ?2, killed_by = coalesce(?3, "
                  "killed_by)" THAT_HAS_NOT_ENDED,
                  INT(seen.pid), INT(seen.time_ns), INT_OR_NULL(seen.signal));
}

/* An exit waits for one whole turn, in which the process's last records are read. */
static void store_seen_exits(bool is_last_turn, UNUSED bool is_awaited)
{
    static uint64_t last_turn_ns;
    if (is_last_turn)
        exit_watch_settle(has_no_end);
    for (struct seen_exit seen; exit_watch_take(is_last_turn ? UINT64_MAX : last_turn_ns, &seen);)
        store_seen_end(seen);
    last_turn_ns = monotonic_ns();
}

static void watch_joining_process(void)
{
    exit_watch_answer(store.spool->session);
}

REGISTER_TABLE(.handlers[RECORD_PROCESS_END] = end_process, .caught_up = store_seen_exits,
               .before_commit = watch_joining_process)
