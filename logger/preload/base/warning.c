#include "warning.h"

#include "kernel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MOST_PARTS 12

static struct stat original_stderr;

void warning_remember_stderr(void)
{
    KERNEL(SYS_fstat, STDERR_FILENO, &original_stderr);
}

/* A daemon may have reused descriptor 2 for its data, and a pipe with no reader raises SIGPIPE. */
static bool stderr_is_safe_to_write(void)
{
    struct stat now = {0};
    struct pollfd state = {.fd = STDERR_FILENO};
    return KERNEL(SYS_fstat, STDERR_FILENO, &now) == 0 && now.st_dev == original_stderr.st_dev &&
           now.st_ino == original_stderr.st_ino && KERNEL(SYS_poll, &state, 1, 0) == 0;
}

void warning_print(const char *const *parts)
{
    struct iovec line[MOST_PARTS + 2] = {{"sgxperf: ", strlen("sgxperf: ")}};
    int count = 1;
    for (; *parts && count <= MOST_PARTS; parts++)
        line[count++] = (struct iovec){(void *)*parts, strlen(*parts)};
    line[count++] = (struct iovec){"\n", 1};
    if (stderr_is_safe_to_write())
        KERNEL(SYS_writev, STDERR_FILENO, line, count);
}

/* strerror may load translations, which a signal handler must not. */
const char *warning_reason(long negative_errno)
{
    switch (-negative_errno) {
    case ENOSPC:
    case EDQUOT:
        return "the disk is full";
    case EFBIG:
        return "the limit on file size is reached";
    case EACCES:
    case EPERM:
    case EROFS:
        return "permission denied";
    case ENOENT:
        return "it does not exist";
    case EMFILE:
    case ENFILE:
        return "too many open files";
    case ENOMEM:
    case EAGAIN:
        return "out of memory or processes";
    default:
        return "a system call failed";
    }
}
