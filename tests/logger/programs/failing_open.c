/* A preload that makes opening fail with $FAILING_ERRNO for paths that match $FAILING_PATHS. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_or_fail(int folder, const char *path, int flags, va_list arguments)
{
    const char *pattern = getenv("FAILING_PATHS");
    const char *error = getenv("FAILING_ERRNO");
    if (pattern && error && fnmatch(pattern, path, 0) == 0) {
        errno = (int)strtol(error, NULL, 10);
        return -1;
    }
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    return (int)syscall(SYS_openat, folder, path, flags, mode);
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int file = open_or_fail(AT_FDCWD, path, flags, arguments);
    va_end(arguments);
    return file;
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int file = open_or_fail(folder, path, flags, arguments);
    va_end(arguments);
    return file;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
