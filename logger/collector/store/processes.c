#include "store/processes.h"

#include "runtimes/runtime.h"
#include "store/measurements.h"
#include "symbols/modules.h"

#include <string.h>

void process_note_enclave_sdk(int64_t process_id, const char *version)
{
    STORE_SQL("UPDATE processes SET runtime_version = ? WHERE id = ? AND mode = 'simulation'"
              " AND runtime_version IS NULL",
              TEXT(version), INT(process_id));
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
}

static int64_t add_process(uint32_t entry)
{
    SCOPED struct process_entry *process = READ_ENTRY(entry, ENTRY_PROCESS, sizeof *process);
    if (!process)
        return 0;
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

REGISTER_TABLE(.handlers[RECORD_PROCESS_END] = end_process)
