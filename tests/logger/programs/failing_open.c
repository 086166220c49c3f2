/* A preload that makes open() fail with $FAILING_ERRNO for paths that match $FAILING_PATHS. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>

int open(const char *path, int flags, ...)
{
    const char *pattern = getenv("FAILING_PATHS");
    const char *error = getenv("FAILING_ERRNO");
    if (pattern && error && fnmatch(pattern, path, 0) == 0) {
        errno = (int)strtol(error, NULL, 10);
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
