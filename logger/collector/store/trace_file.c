#include "store/trace_file.h"

#include "base/machine.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

extern const char trace_schema[];
__asm__(".pushsection .rodata\n"
        "trace_schema: .incbin \"logger/collector/schema.sql\"\n"
        ".byte 0\n"
        ".popsection");

const char *const sqlite_suffixes[SQLITE_SUFFIX_COUNT] = {"", "-wal", "-shm", "-journal"};

struct trace_owner trace_file_owner(const char *path)
{
    struct trace_owner owner = {0};
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return owner;
    SCOPED char *boot_id = machine_boot_id();
    struct database database;
    database_open(&database, path, SQLITE_OPEN_READWRITE);
    sqlite3_stmt *row = database_statement(
        &database, "SELECT (SELECT value FROM meta WHERE key = 'session'),"
                   " (SELECT value FROM meta WHERE key = 'lost_events'),"
                   " (SELECT value FROM meta WHERE key = 'pid_namespace'), (" TRACE_IS_PAUSED ")"
                   " WHERE (SELECT value FROM meta WHERE key = 'boot_id') IS ?");
    if (row && sqlite3_bind_text(row, 1, boot_id, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW && sqlite3_column_text(row, 0)) {
        (void)snprintf(owner.session_id, sizeof owner.session_id, "%s",
                       sqlite3_column_text(row, 0));
        owner.lost_events = (uint64_t)sqlite3_column_int64(row, 1);
        owner.shares_our_pids = sqlite3_column_int64(row, 2) == machine_pid_namespace();
        owner.is_paused = sqlite3_column_int(row, 3);
    }
    database_close(&database);
    return owner;
}

char *trace_file_name_with(const char *path, const char *insert)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot != name ? dot : path + strlen(path);
    return formatted("%.*s%s%s", (int)(extension - path), path, insert, extension);
}

bool trace_file_set_aside(const char *path)
{
    struct stat file;
    bool exists = lstat(path, &file) == 0;
    for (size_t i = 0; i < SQLITE_SUFFIX_COUNT; i++) {
        SCOPED char *from = formatted("%s%s", path, sqlite_suffixes[i]);
        SCOPED char *to = formatted("%s.old%s", path, sqlite_suffixes[i]);
        if (!exists)
            unlink(from);
        else if (rename(from, to) != 0 && (errno != ENOENT || (unlink(to) != 0 && errno != ENOENT)))
            return false;
    }
    return true;
}

void trace_file_set(struct database *database, const char *key, struct sql_value value)
{
    SQL(database, "INSERT OR REPLACE INTO meta VALUES (?, ?)", TEXT(key), value);
}

static void describe_machine(struct database *database, uint32_t allowed_cpus)
{
    SCOPED char *cpu = machine_cpu_fact("model name");
    SCOPED char *microcode = machine_cpu_fact("microcode");
    SCOPED char *boot_id = machine_boot_id();
    struct utsname system;
    long machine_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    trace_file_set(database, "cpu", TEXT(cpu));
    trace_file_set(database, "machine_cpu_count", INT(machine_cpus));
    trace_file_set(database, "cpu_count", INT(allowed_cpus ? allowed_cpus : machine_cpus));
    uint64_t epc_bytes = machine_epc_bytes();
    if (epc_bytes)
        trace_file_set(database, "epc_bytes", INT(epc_bytes));
    int64_t load = machine_load();
    if (load >= 0)
        trace_file_set(database, "load", INT(load));
    trace_file_set(database, "microcode", TEXT(microcode));
    trace_file_set(database, "kernel", TEXT(uname(&system) == 0 ? system.release : NULL));
    trace_file_set(database, "boot_id", TEXT(boot_id));
    trace_file_set(database, "pid_namespace", INT(machine_pid_namespace()));
}

void trace_file_create(struct database *database, const char *path, const char *session_id,
                       uint32_t allowed_cpus)
{
    database_open(database, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database_run_script(database, "PRAGMA page_size = 8192; PRAGMA synchronous = OFF;"
                                  "PRAGMA journal_mode = OFF; BEGIN");
    database_run_script(database, trace_schema);
    describe_machine(database, allowed_cpus);
    trace_file_set(database, "session", TEXT(session_id));
    trace_file_set(database, "recorder_version", TEXT(SGXPERF_VERSION));
    trace_file_set(database, "long_stretch_ns", INT(LONG_STRETCH_NS));
    trace_file_set(database, "state", TEXT("recording"));
    trace_file_set(database, "lost_events", INT(0));
    database_run_script(
        database,
        "INSERT INTO meta VALUES ('recorded_at', strftime('%Y-%m-%dT%H:%M:%SZ', 'now')); COMMIT");
    database_close(database);
    if (database_failed(database))
        unlink(path);
}
