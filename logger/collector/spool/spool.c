#include "spool/spool.h"

#include "base/memory.h"
#include "method_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_ENTRY_BYTES (64 << 20)
#define FLUSH_POLL_NS 50000000
#define FLUSH_PATIENCE_POLLS 200
#define MOST_GATE_ATTEMPTS 100
#define SUCCESSION_PATIENCE_S 5

static bool set_paths(struct spool *spool, const char *trace_path)
{
    *spool = (struct spool){.folder = -1, .gate = -1, .collector_lock = -1, .writers = -1};
    errno = ENAMETOOLONG;
    return snprintf(spool->trace_path, PATH_MAX, "%s", trace_path) < PATH_MAX &&
           snprintf(spool->path, PATH_MAX, "%s" SPOOL_SUFFIX, trace_path) < PATH_MAX;
}

void *spool_map_file(const struct spool *spool, const char *name, size_t *size_bytes)
{
    int file = openat(spool->folder, name, spool->is_read_only ? O_RDONLY : O_RDWR);
    if (file < 0)
        return NULL;
    struct stat status;
    *size_bytes = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, *size_bytes, PROT_READ | PROT_WRITE,
                       spool->is_read_only ? MAP_PRIVATE : MAP_SHARED, file, 0);
    close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

/* A folder without a session is fine. An unusable session is an error (EPROTO), so that nobody
 * takes the folder for empty and deletes its records. */
static bool map_session(struct spool *spool)
{
    size_t size_bytes = SIZE_MAX;
    struct session_header *session = spool_map_file(spool, SPOOL_SESSION, &size_bytes);
    if (size_bytes == SIZE_MAX)
        return errno == ENOENT;
    if (session && size_bytes == sizeof *session &&
        (session->magic == SPOOL_MAGIC || session->magic == FIRST_SPOOL_MAGIC) &&
        is_possible(session->start_ns))
        spool->session = session;
    spool->writers = openat(spool->folder, SPOOL_WRITERS, spool->is_read_only ? O_RDONLY : O_RDWR);
    errno = EPROTO;
    return spool->session;
}

bool spool_open_read_only(struct spool *spool, const char *trace_path)
{
    if (!set_paths(spool, trace_path))
        return false;
    spool->is_read_only = true;
    spool->folder = open(spool->path, O_RDONLY | O_DIRECTORY);
    return spool->folder >= 0 && map_session(spool);
}

void spool_lock_gate(struct spool *spool)
{
    flock(spool->gate, LOCK_EX);
}

void spool_unlock_gate(struct spool *spool)
{
    flock(spool->gate, LOCK_UN);
}

/* Btrfs would need new space whenever a mapped page is written again, and has only SIGBUS to say
 * that there is none. New files inherit this flag; other file systems refuse it. */
static void forbid_copy_on_write(int folder)
{
    int flags = 0;
    if (ioctl(folder, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(folder, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
}

bool spool_enter(struct spool *spool, const char *trace_path)
{
    /* The gate's last holder may have removed the folder while we waited. */
    for (int attempt = 0; attempt < MOST_GATE_ATTEMPTS; attempt++) {
        if (!set_paths(spool, trace_path) || (mkdir(spool->path, 0777) != 0 && errno != EEXIST))
            return false;
        spool->folder = open(spool->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        if (spool->folder >= 0)
            spool->gate = openat(spool->folder, SPOOL_GATE, O_RDWR | O_CREAT | O_NOFOLLOW, 0666);
        int error = errno;
        struct stat gate;
        if (spool->gate >= 0 && flock(spool->gate, LOCK_EX) == 0 &&
            fstat(spool->gate, &gate) == 0 && gate.st_nlink > 0)
            return map_session(spool);
        bool is_hopeless = spool->gate < 0 && error != ENOENT;
        close(spool->gate);
        close(spool->folder);
        spool->gate = spool->folder = -1;
        errno = error;
        if (is_hopeless)
            break;
    }
    return false;
}

void spool_remove_if_ended(struct spool *spool)
{
    struct stat gate;
    spool_lock_gate(spool);
    /* If our gate file was unlinked, a later recording now owns the folder. */
    if (spool->gate >= 0 && fstat(spool->gate, &gate) == 0 && gate.st_nlink > 0 &&
        faccessat(spool->folder, SPOOL_SESSION, F_OK, 0) != 0) {
        unlinkat(spool->folder, SPOOL_GATE, 0);
        rmdir(spool->path);
    }
}

void spool_close(struct spool *spool)
{
    int error = errno;
    if (spool->session)
        munmap(spool->session, sizeof *spool->session);
    spool->session = NULL;
    spool_remove_if_ended(spool);
    close(spool->writers);
    close(spool->collector_lock);
    close(spool->gate);
    close(spool->folder);
    spool->writers = spool->collector_lock = spool->gate = spool->folder = -1;
    errno = error;
}

static bool is_spool_file(const char *name)
{
    const char *const prefixes[] = {SPOOL_SESSION, SPOOL_WRITERS, SPOOL_COLLECTOR,   SPOOL_CATALOG,
                                    "image-",      "partial-",    METHOD_FILE_PREFIX};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return name[0] != '.' && name[strspn(name, "0123456789.")] == '\0';
}

void spool_end_session(struct spool *spool)
{
    unlinkat(spool->folder, SPOOL_SESSION, 0);
    DIR *listing = opendir(spool->path);
    if (!listing)
        return;
    for (const struct dirent *file; (file = readdir(listing));)
        if (is_spool_file(file->d_name))
            unlinkat(spool->folder, file->d_name, 0);
    closedir(listing);
}

uint32_t spool_highest_lane(const struct spool *spool)
{
    uint32_t highest = 0;
    DIR *listing = opendir(spool->path);
    if (!listing)
        return 0;
    for (const struct dirent *file; (file = readdir(listing));) {
        uint32_t number = (uint32_t)strtoul(file->d_name, NULL, 10);
        highest = number > highest ? number : highest;
    }
    closedir(listing);
    return highest;
}

static bool create_file(const struct spool *spool, const char *name, const void *bytes,
                        size_t size_bytes)
{
    int file = openat(spool->folder, name, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (file < 0)
        return false;
    errno = ENOSPC; /* a short write sets none */
    bool is_written = write(file, bytes, size_bytes) == (ssize_t)size_bytes;
    return close(file) == 0 && is_written;
}

bool spool_begin_session(struct spool *spool, const struct session_header *settings)
{
    spool_end_session(spool); /* what a crash may have left */
    forbid_copy_on_write(spool->folder);
    if (create_file(spool, SPOOL_WRITERS, "", 0) && create_file(spool, SPOOL_CATALOG, "", 0) &&
        create_file(spool, "partial-session", settings, sizeof *settings) &&
        renameat(spool->folder, "partial-session", spool->folder, SPOOL_SESSION) == 0 &&
        map_session(spool))
        return true;
    int error = errno;
    spool_end_session(spool);
    errno = error;
    return false;
}

bool spool_file_is_locked(const struct spool *spool, const char *name)
{
    int file = openat(spool->folder, name, spool->is_read_only ? O_RDONLY : O_RDWR);
    if (file < 0)
        return errno != ENOENT;
    bool is_locked = flock(file, LOCK_EX | LOCK_NB) != 0;
    close(file);
    return is_locked;
}

bool spool_become_collector(struct spool *spool)
{
    if (spool->collector_lock < 0)
        spool->collector_lock = openat(spool->folder, SPOOL_COLLECTOR, O_RDWR | O_CREAT, 0666);
    if (flock(spool->collector_lock, LOCK_EX | LOCK_NB) != 0)
        return false;
    spool->session->flushes_done = spool->session->flushes_requested;
    return true;
}

static void interrupt(int signal_number)
{
    (void)signal_number;
}

bool spool_succeed_collector(struct spool *spool)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    alarm(SUCCESSION_PATIENCE_S);
    spool->session->successor_waits = 1;
    bool has_succeeded = flock(spool->collector_lock, LOCK_EX) == 0;
    spool->session->successor_waits = 0;
    alarm(0);
    return has_succeeded;
}

bool spool_has_writers(const struct spool *spool)
{
    if (flock(spool->writers, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(spool->writers, LOCK_UN);
    return false;
}

void *spool_read_entry(const struct spool *spool, uint64_t entry, enum entry_type type,
                       size_t least_bytes, size_t *size_bytes)
{
    int catalog =
        entry && entry <= UINT32_MAX ? openat(spool->folder, SPOOL_CATALOG, O_RDONLY) : -1;
    if (catalog < 0)
        return NULL;
    off_t offset = (off_t)(entry * CATALOG_UNIT_BYTES);
    struct entry_header header;
    char *body = NULL;
    if (pread(catalog, &header, sizeof header, offset) == sizeof header && header.type == type &&
        header.size_bytes >= least_bytes && header.size_bytes <= LARGEST_ENTRY_BYTES) {
        body = allocate_zeroed(header.size_bytes + 1, 1);
        if (pread(catalog, body, header.size_bytes, offset + (off_t)sizeof header) !=
            header.size_bytes) {
            free(body);
            body = NULL;
        }
    }
    close(catalog);
    if (body && size_bytes)
        *size_bytes = header.size_bytes;
    return body;
}

static void wait_for_change(_Atomic uint32_t *word, uint32_t seen, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / 1000000000), (long)(timeout_ns % 1000000000)};
    syscall(SYS_futex, word, FUTEX_WAIT, seen, &timeout);
}

bool spool_flush(const struct spool *spool)
{
    struct session_header *session = spool->session;
    uint32_t request = ++session->flushes_requested;
    syscall(SYS_futex, &session->flushes_requested, FUTEX_WAKE, 1);
    for (int idle_polls = 0; idle_polls < FLUSH_PATIENCE_POLLS; idle_polls++) {
        bool is_running = spool_file_is_locked(spool, SPOOL_COLLECTOR);
        uint32_t heartbeat = session->collector_heartbeat;
        uint32_t done = session->flushes_done;
        if ((int32_t)(done - request) >= 0)
            return true;
        if (!is_running) /* it may have ended the session just before our request */
            return faccessat(spool->folder, SPOOL_SESSION, F_OK, 0) != 0;
        wait_for_change(&session->flushes_done, done, FLUSH_POLL_NS);
        if (heartbeat != session->collector_heartbeat)
            idle_polls = 0;
    }
    return false;
}

void spool_wait_for_request(const struct spool *spool, uint32_t answered, uint64_t timeout_ns)
{
    wait_for_change(&spool->session->flushes_requested, answered, timeout_ns);
}

void spool_answer_request(const struct spool *spool, uint32_t request)
{
    if (atomic_exchange(&spool->session->flushes_done, request) != request)
        syscall(SYS_futex, &spool->session->flushes_done, FUTEX_WAKE, INT_MAX);
}
