#include "symbols/read_failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

static read_failure_handler *handle_failure;

void read_failure_set_handler(read_failure_handler *handler)
{
    handle_failure = handler;
}

static void report(const char *path)
{
    if (handle_failure)
        handle_failure(path, errno);
}

void read_failure_after_system_call(const char *path)
{
    bool is_gone = errno == ENOENT || errno == ENOTDIR || errno == ESTALE || errno == ELOOP ||
                   errno == ENAMETOOLONG;
    bool is_forbidden = errno == EACCES || errno == EPERM;
    if (!is_gone && !is_forbidden)
        report(path);
}

static bool is_short_of_resources(void)
{
    return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

void read_failure_after_library(const char *path)
{
    if (is_short_of_resources() || errno == EIO) {
        report(path);
        return;
    }
    /* A library that tries several files keeps only the last errno, and dlopen sets none. */
    int spare = open("/", O_PATH | O_CLOEXEC);
    if (spare >= 0)
        close(spare);
    else if (is_short_of_resources())
        report(path);
}
