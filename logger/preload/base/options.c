#include "options.h"

#include "conflicts.h"
#include "counter_format.h"
#include "kernel.h"
#include "method_tree.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SESSION_VARIABLE "SGXPERF_SESSION"
#define LEGACY_FILE_BYTES 16384
#define MIB ((uint64_t)1 << 20)
#define USUAL_KEEP_LAST_BYTES (32 * MIB)

__attribute__((weak)) bool options_want_working_set;

static struct options options;
static char start_folder[PATH_MAX];

/* Shells define a getenv and a setenv of their own, which do not work before their main. */
static const char *variable(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    return NULL;
}

static void prepend_to_environment(char *assignment)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **longer = kernel_allocate((count + 2) * sizeof *longer);
    if (!longer)
        return;
    longer[0] = assignment;
    if (count)
        memcpy((void *)(longer + 1), (void *)environ, count * sizeof *longer);
    environ = longer;
}

/* The value is "PID-BOOT_NS:FOLDER": the first process, when it was seen, and where it started. */
static void begin_session(void)
{
    static char assignment[sizeof SESSION_VARIABLE + SESSION_ID_BYTES + PATH_MAX];
    struct timespec now = {0};
    KERNEL(SYS_clock_gettime, CLOCK_BOOTTIME, &now);
    TEXT_APPEND(options.session_id, DECIMAL(KERNEL(SYS_getpid)), "-", DECIMAL(ns_of(now)));
    if (KERNEL(SYS_getcwd, start_folder, sizeof start_folder) < 0)
        strcpy(start_folder, ".");
    TEXT_APPEND(assignment, SESSION_VARIABLE, "=", options.session_id, ":", start_folder);
    prepend_to_environment(assignment);
}

static void find_session(void)
{
    const char *inherited = variable(SESSION_VARIABLE);
    size_t id_length = inherited ? strspn(inherited, "0123456789-") : 0;
    if (id_length == 0 || id_length >= SESSION_ID_BYTES || inherited[id_length] != ':') {
        begin_session();
        return;
    }
    memcpy(options.session_id, inherited, id_length);
    text_append(start_folder, sizeof start_folder, inherited + id_length + 1);
}

static void path_from_start_folder(char path[PATH_MAX], const char *name)
{
    path[0] = '\0';
    if (name[0] != '/')
        text_append_all(path, PATH_MAX, (const char *const[]){start_folder, "/", NULL});
    text_append(path, PATH_MAX, name);
}

static bool legacy_key_is_on(const char *settings, const char *key)
{
    for (const char *line = settings; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, " \t\r\n");
        if (*line == '[') /* only the global section counts */
            break;
        if (strncasecmp(line, key, strlen(key)) != 0)
            continue;
        const char *rest = line + strlen(key);
        rest += strspn(rest, " \t");
        if (*rest == '=')
            return strncasecmp(rest + 1 + strspn(rest + 1, " \t\""), "true", 4) == 0;
    }
    return false;
}

/* Reads the configuration file of sgx-perf (2018). */
static void read_legacy_file(void)
{
    static char settings[LEGACY_FILE_BYTES];
    char path[PATH_MAX];
    path_from_start_folder(path, ".sgxperf");
    size_t size_bytes = kernel_read_text(path, settings, sizeof settings);

    /* Keys and values are ASCII, so dropping all else takes care of a BOM and of UTF-16. */
    size_t kept = 0;
    for (size_t i = 0; i < size_bytes; i++)
        if (settings[i] > 0)
            settings[kept++] = settings[i];
    settings[kept] = '\0';

    if (legacy_key_is_on(settings, "TraceAEX"))
        options.aex = AEX_TRACE;
    else if (legacy_key_is_on(settings, "CountAEX"))
        options.aex = AEX_COUNT;
    if (legacy_key_is_on(settings, "TracePaging"))
        strcpy(options.paging, "auto");
    options.benchmode = legacy_key_is_on(settings, "Benchmode");
}

/* Returns the position of the variable's value among `words`, which are separated by '|'. */
static int choice(const char *name, const char *words, int otherwise)
{
    const char *value = variable(name);
    if (!value)
        return otherwise;
    const char *word = words;
    for (int position = 0; *word; position++) {
        size_t length = strcspn(word, "|");
        if (strlen(value) == length && strncasecmp(value, word, length) == 0)
            return position;
        word += length + (word[length] == '|');
    }
    if (!options.problem[0])
        TEXT_APPEND(options.problem, "ignoring ", name, "=", value, ": use ", words);
    return otherwise;
}

static bool flag(const char *name, bool otherwise)
{
    return choice(name, "0|1|false|true|no|yes", otherwise) % 2;
}

static uint32_t count(const char *name, uint32_t least, uint32_t most, uint32_t otherwise)
{
    const char *value = variable(name);
    char *end = NULL;
    uint64_t number = value ? strtoull(value, &end, 10) : otherwise;
    if (!value || (!*end && number >= least && number <= most))
        return (uint32_t)number;
    char range[48] = "";
    TEXT_APPEND(range, DECIMAL(least), " to ", DECIMAL(most));
    choice(name, range, 0); /* This puts the problem into words. */
    return otherwise;
}

/* Reads a size such as 8M. Returns 0 if there is none. */
static uint64_t size_bytes_of(const char *name, uint64_t least, uint64_t most, const char *range)
{
    const char *value = variable(name);
    if (!value)
        return 0;
    char *unit = NULL;
    uint64_t number = strtoull(value, &unit, 10);
    const char *const units[] = {"", "K", "M", "G", "T"};
    for (unsigned i = 0; i < sizeof units / sizeof *units; i++)
        if (strcasecmp(unit, units[i]) == 0 && number <= most >> 10 * i &&
            number << 10 * i >= least)
            return number << 10 * i;
    choice(name, range, 0);
    return 0;
}

static void choose_bounds(void)
{
    options.max_size_bytes =
        size_bytes_of("SGXPERF_MAX_SIZE", MIB, MIB << 30, "a size such as 500M, of at least 1M");
    options.keep_last_bytes =
        size_bytes_of("SGXPERF_KEEP_LAST", LEAST_KEEP_LAST_BYTES, MOST_KEEP_LAST_BYTES,
                      "a size such as 8M, from 64K to 16G");
    const char *triggers = variable("SGXPERF_SNAPSHOT_WHEN");
    if (triggers && strlen(triggers) >= sizeof options.snapshots.triggers)
        choice("SGXPERF_SNAPSHOT_WHEN", "fewer than 512 characters", 0);
    else if (triggers)
        TEXT_APPEND(options.snapshots.triggers, triggers);
    options.snapshots.limit = count("SGXPERF_SNAPSHOT_LIMIT", 1, 1000000, 10);
    options.snapshots.interval_ms = count("SGXPERF_SNAPSHOT_INTERVAL_MS", 0, 1000000000, 10000);
    /* Someone who misspelt the size still wanted a bound. */
    if (!options.keep_last_bytes && (triggers || variable("SGXPERF_KEEP_LAST")))
        options.keep_last_bytes = USUAL_KEEP_LAST_BYTES;
}

static void choose_paging(void)
{
    /* `sgxperf record` sets this, because it has privileges that the program lacks. */
    const char *socket_name = variable("SGXPERF_PAGING_SOCKET");
    int source = choice("SGXPERF_PAGING_SOURCE", "auto|bpf|module", 0);
    bool is_wanted = flag("SGXPERF_PAGING", options.paging[0]);
    options.paging[0] = '\0';
    if (is_wanted && socket_name)
        TEXT_APPEND(options.paging, "@", socket_name);
    else
        strcpy(options.paging, !is_wanted    ? "off"
                               : source == 0 ? "auto"
                               : source == 1 ? "bpf"
                                             : "module");
}

const struct options *options_get(void)
{
    if (options.output_path[0])
        return &options;
    find_session();
    read_legacy_file();
    options.aex = (enum aex_mode)choice("SGXPERF_AEX", "off|count|trace", (int)options.aex);
    options.avoid_tsc = choice("SGXPERF_CLOCK", "auto|monotonic", 0);
    choose_paging();
    options.start_paused = flag("SGXPERF_PAUSED", false);
    options.stacks = flag("SGXPERF_STACKS", false);
    const char *symbols = variable("SGXPERF_SYMBOLS");
    if (symbols)
        path_from_start_folder(options.symbols_path, symbols);
    options.methods = flag("SGXPERF_METHODS", false);
    options.method_clock = (enum method_clock)choice("SGXPERF_METHOD_CLOCK", "auto|tsc|counter", 0);
    options.method_paths = count("SGXPERF_METHOD_PATHS", FEWEST_NODES, MOST_NODES, 1 << 17);
    options.method_events = count("SGXPERF_METHOD_EVENTS", 0, 1000000000, 0);
    options.metrics_only = flag("SGXPERF_METRICS_ONLY", false);
    options.working_set = options_want_working_set;
    choose_bounds();
    conflicts_resolve(&options);
    const char *metrics_folder = variable("SGXPERF_METRICS_DIR");
    path_from_start_folder(options.metrics_folder,
                           metrics_folder ? metrics_folder : COUNTER_FOLDER);
    options.window_ns = count("SGXPERF_WINDOW_MS", 0, 1000000000, 0) * NS_PER_MS;
    const char *output = variable("SGXPERF_OUTPUT");
    path_from_start_folder(options.output_path, output ? output : "trace.db");
    return &options;
}
