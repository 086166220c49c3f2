#include "process_rows.h"

#include "code_rows.h"
#include "memory.h"
#include "symbols.h"

#include <string.h>

#define LONGEST_VERSION 32

int64_t row_recall(struct store *store, uint64_t key)
{
    return key ? SQL(&store->database, "SELECT row_id FROM spool_rows WHERE key = ?", INT(key)) : 0;
}

int64_t row_remember(struct store *store, uint64_t key, int64_t row_id)
{
    SQL(&store->database, "INSERT INTO spool_rows VALUES (?, ?)", INT(key), INT(row_id));
    return row_id;
}

struct runtime_name {
    const char *library_prefix;
    const char *runtime;
    const char *mode;
};

static struct runtime_name name_runtime(const struct module *library)
{
    static const struct runtime_name known[] = {
        {"libsgx_urts.so", "intel", "hardware"},
        {"libsgx_urts_sim.so", "intel", "simulation"},
        {"libsgx_urts_standin.so", "stand-in", "stand-in"},
    };
    const char *file_name = library ? basename(library->path) : "";
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strncmp(file_name, known[i].library_prefix, strlen(known[i].library_prefix)) == 0)
            return known[i];
    return (struct runtime_name){NULL, file_name, NULL};
}

/* Intel's libraries carry their version as text, after a marker. */
static char *version_in(const struct symbols *file, const char *marker)
{
    const char *found =
        file ? memmem(file->file_bytes, file->file_size_bytes, marker, strlen(marker)) : NULL;
    if (!found)
        return NULL;
    const char *version = found + strlen(marker);
    size_t left_bytes = (size_t)((const char *)file->file_bytes + file->file_size_bytes - version);
    return checked(strndup(version, left_bytes < LONGEST_VERSION ? left_bytes : LONGEST_VERSION));
}

void process_row_note_enclave_sdk(struct store *store, int64_t process_id,
                                  const struct symbols *image)
{
    SCOPED char *version = version_in(image, "SGX_TSTDC_VERSION_");
    SQL(&store->database,
        "UPDATE processes SET runtime_version = ? WHERE id = ? AND mode = 'simulation'"
        " AND runtime_version IS NULL",
        TEXT(version), INT(process_id));
}

void measurement_row_note(struct store *store, const char *topic, const char *method,
                          const char *reason)
{
    SQL(&store->database,
        "INSERT INTO measurements VALUES (?1, ?2, ?3) ON CONFLICT (topic) DO UPDATE"
        " SET method = ?2, reason = ?3 WHERE method IS NULL",
        TEXT(topic), TEXT(method), TEXT(reason));
}

static void note_paging(struct store *store)
{
    const struct session_header *session = store->spool->session;
    SCOPED char *source = checked(strndup(session->paging_source, sizeof session->paging_source));
    SCOPED char *reason = checked(strndup(session->paging_reason, MESSAGE_BYTES));
    bool was_asked_for = source[0] || reason[0];
    measurement_row_note(store, "paging", source,
                         was_asked_for ? reason : "record with `sudo sgxperf record --paging`");
}

static int64_t add_process(struct store *store, uint32_t entry)
{
    SCOPED struct process_entry *process =
        spool_read_entry(store->spool, entry, ENTRY_PROCESS, sizeof *process, NULL);
    if (!process)
        return 0;
    if (process->aex_mode > AEX_TRACE) {
        store->unreadable_events++;
        process->aex_mode = AEX_OFF;
    }
    process->start_ns = possible_or(store, process->start_ns, store->spool->session->start_ns);
    process->attach_start_ns = possible_or(store, process->attach_start_ns, 0);
    process->attach_duration_ns = possible_or(store, process->attach_duration_ns, 0);
    const char *const aex_methods[] = {NULL, "count", "trace"};
    SCOPED char *aex_reason =
        spool_read_entry(store->spool, process->aex_reason_entry, ENTRY_TEXT, 0, NULL);
    measurement_row_note(store, "aex", aex_methods[process->aex_mode], aex_reason);
    note_paging(store);

    const struct module *library = module_of(store, process->runtime_module_entry);
    struct runtime_name name = name_runtime(library);
    SCOPED char *version = version_in(library ? library->symbols : NULL, "SGX_URTS_VERSION_");
    return row_remember(
        store, entry,
        SQL(&store->database,
            "INSERT INTO processes (pid, parent_pid, executable, runtime, runtime_version, mode,"
            " start_ns, attach_start_ns, attach_duration_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " RETURNING id",
            INT(process->pid), INT(process->parent_pid), TEXT((const char *)(process + 1)),
            TEXT(name.runtime), TEXT(version), TEXT(name.mode), INT(process->start_ns),
            INT_OR_NULL(process->attach_start_ns),
            INT_IF(process->attach_start_ns, process->attach_duration_ns)));
}

int64_t process_row(struct store *store, uint32_t entry)
{
    int64_t id = row_recall(store, entry);
    return id ? id : add_process(store, entry);
}

int64_t thread_row(struct store *store, uint32_t process_entry, uint32_t serial,
                   const struct thread_payload *facts, uint64_t time_ns)
{
    struct database *database = &store->database;
    int64_t process_id = process_row(store, process_entry);
    if (!process_id)
        return 0;
    uint64_t key = (uint64_t)process_entry << 32 | serial;
    SCOPED char *name = checked(strndup(facts->name, THREAD_NAME_BYTES));
    int64_t id = row_recall(store, key);
    if (!id)
        id = row_remember(store, key,
                          SQL(database,
                              "INSERT INTO threads (process_id, tid, start_ns)"
                              " SELECT id, ?2, iif(pid = ?2, start_ns, ?3) FROM processes"
                              " WHERE id = ?1 RETURNING id",
                              INT(process_id), INT(facts->tid), INT(time_ns)));

    /* A thread's records lie in several lanes, so its creation need not be the first that we read.
     */
    SCOPED char *routine = routine_name(store, facts->routine_entry);
    SQL(database,
        "UPDATE threads SET start_ns = min(start_ns, ?2), creator_tid = coalesce(?3, creator_tid),"
        " start_routine = coalesce(?4, start_routine),"
        " name = iif(name IS NULL OR (?3 IS NULL AND end_ns IS NULL), ?5, name) WHERE id = ?1",
        INT(id), INT(time_ns), INT_OR_NULL(facts->creator_tid), TEXT(routine), TEXT(name));
    return id;
}
