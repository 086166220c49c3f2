#include "session.h"

#include "base/clock.h"
#include "base/kernel.h"
#include "base/options.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/warning.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define COLLECTOR_NAME "sgxperf-collector"
#define DISK_RETRY_NS (100 * NS_PER_MS)
#define LEAVE_POLL_NS (20 * NS_PER_MS)
#define COLLECTOR_PATIENCE_NS (10 * NS_PER_S)

static const _Atomic uint32_t held = 1;

struct session_header *_Atomic session;
const _Atomic uint32_t *_Atomic session_hold = &held;

static char collector_path[PATH_MAX];
static struct attach_reply attachment;
static void *writers_lock;
static _Atomic uint64_t disk_retry_ns;

const char *session_collector_path(void)
{
    Dl_info logger;
    if (!collector_path[0] && dladdr((void *)session_collector_path, &logger) &&
        realpath(logger.dli_fname, collector_path)) {
        strrchr(collector_path, '/')[1] = '\0';
        text_append(collector_path, sizeof collector_path, COLLECTOR_NAME);
    }
    return collector_path;
}

int session_open_file(const char *name, int flags)
{
    int folder = kernel_open(AT_FDCWD, attachment.spool_path, O_PATH | O_DIRECTORY);
    if (folder < 0)
        return folder;
    int file = kernel_open(folder, name, flags);
    kernel_close(folder);
    return file;
}

long session_write_file(int file, const void *bytes, size_t size_bytes, uint64_t offset)
{
    struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(SYS_getrlimit, RLIMIT_FSIZE, &file_size);
    if (offset + size_bytes > file_size.rlim_cur)
        return -EFBIG;
    for (size_t done_bytes = 0; done_bytes < size_bytes;) {
        long result = KERNEL(SYS_pwrite64, file, (const char *)bytes + done_bytes,
                             size_bytes - done_bytes, offset + done_bytes);
        if (result < 0 && result != -EINTR)
            return result;
        done_bytes += result > 0 ? (size_t)result : 0;
    }
    return 0;
}

static bool is_first_warning(void)
{
    return !atomic_exchange(&session->user_warned, 1);
}

void session_report_disk_error(long negative_errno)
{
    disk_retry_ns = monotonic_ns() + DISK_RETRY_NS;
    if (!session_is_closed() && is_first_warning())
        WARN("cannot write to ", attachment.spool_path, ": ", warning_reason(negative_errno),
             "; the program runs on, and the report will say how many events were lost",
             negative_errno == -EACCES ? " (if it changes its user, start it as that user)" : "");
}

bool session_may_try_disk(void)
{
    return !disk_retry_ns || monotonic_ns() >= disk_retry_ns;
}

void session_count_lost_event(void)
{
    if (session)
        session->lost_events++;
}

static bool map_spool(void)
{
    int writers = session_open_file(SPOOL_WRITERS, O_RDONLY);
    int header_file = session_open_file(SPOOL_SESSION, O_RDWR);
    struct session_header *header =
        kernel_map(sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, header_file);
    if (header && header->magic == SPOOL_MAGIC && KERNEL(SYS_flock, writers, LOCK_SH) == 0)
        writers_lock = kernel_map(PAGE_BYTES, PROT_NONE, MAP_SHARED, writers);
    kernel_close(writers);
    kernel_close(header_file);
    if (!writers_lock) {
        WARN("not recording: cannot use ", attachment.spool_path, "; is ", collector_path,
             " of the same release as the logger?");
        return false;
    }
    session = header;
    session_hold = &header->paused;
    return true;
}

bool session_join(void)
{
    const struct options *options = options_get();
    bool stays = spawn_program_adopts_orphans();
    const char *paused = options->start_paused ? "paused" : "running";
    const char *clock = options->avoid_tsc ? "monotonic" : "auto";
    const char *const command[] = {session_collector_path(),  "attach",        options->output_path,
                                   options->session_id,       paused,          clock,
                                   stays ? "stay" : "daemon", options->paging, NULL};
    int channel = spawn_unnoticed(command, stays);
    bool has_answered = channel >= 0 && spawn_transfer(SYS_recvfrom, channel, &attachment,
                                                       sizeof attachment) == sizeof attachment;
    if (has_answered && attachment.message[0])
        WARN(attachment.message);
    bool joined = has_answered && attachment.spool_path[0] && map_spool();
    KERNEL(SYS_sendto, channel, "", 1, MSG_NOSIGNAL, NULL, 0);
    long error = channel < 0 ? channel : spawn_finish(channel);
    if (error)
        WARN("not recording: cannot start ", collector_path, ": ", warning_reason(error),
             "; it belongs next to liblogger.so");
    else if (!has_answered)
        WARN("not recording: ", collector_path, " ended at once; run it to see why");
    return joined;
}

void session_stop_recording(void)
{
    session_hold = &held;
}

static bool collector_is_gone(void)
{
    int lock = session_open_file(SPOOL_COLLECTOR, O_RDONLY);
    bool is_gone = lock >= 0 && KERNEL(SYS_flock, lock, LOCK_SH | LOCK_NB) == 0;
    kernel_close(lock);
    return is_gone;
}

static bool wait_for_flush(uint32_t request)
{
    uint32_t heartbeat = session->collector_heartbeat;
    uint64_t deadline_ns = monotonic_ns() + COLLECTOR_PATIENCE_NS;
    for (bool gave_up = false;;) {
        uint32_t done = session->flushes_done;
        if ((int32_t)(done - request) >= 0)
            return true;
        if (gave_up)
            return false;
        struct timespec timeout = {0, LEAVE_POLL_NS};
        KERNEL(SYS_futex, &session->flushes_done, FUTEX_WAIT, done, &timeout);
        if (heartbeat != session->collector_heartbeat) {
            heartbeat = session->collector_heartbeat;
            deadline_ns = monotonic_ns() + COLLECTOR_PATIENCE_NS;
        }
        gave_up = collector_is_gone() || monotonic_ns() > deadline_ns;
    }
}

void session_leave(void)
{
    KERNEL(SYS_munmap, writers_lock, PAGE_BYTES);
    uint32_t request = ++session->flushes_requested;
    KERNEL(SYS_futex, &session->flushes_requested, FUTEX_WAKE, 1);
    bool answered = wait_for_flush(request);
    if ((!answered || session->collector_failing) && is_first_warning())
        WARN(session->collector_failing ? session->collector_error : "the collector has stopped",
             "; the records are in ", attachment.spool_path,
             ", and `sgxperf analyze` will read them from there");
}
