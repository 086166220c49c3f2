/* A preload for the collector. It kills it halfway through write number $FATAL_WRITE, and
 * otherwise prints at exit how large the write-ahead log became. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long write_count, largest_log_bytes;

static int is_log(int file)
{
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path);
    return length > 4 && memcmp(path + length - 4, "-wal", 4) == 0;
}

ssize_t pwrite(int file, const void *bytes, size_t size_bytes, off_t offset)
{
    const char *fatal_write = getenv("FATAL_WRITE");
    if (fatal_write && ++write_count == strtol(fatal_write, NULL, 10)) {
        syscall(SYS_pwrite64, file, bytes, size_bytes / 2, offset);
        raise(SIGKILL);
    }
    long end = offset + (long)size_bytes;
    if (end > largest_log_bytes && is_log(file))
        largest_log_bytes = end;
    return syscall(SYS_pwrite64, file, bytes, size_bytes, offset);
}

ssize_t pwrite64(int file, const void *bytes, size_t size_bytes, off64_t offset)
    __attribute__((alias("pwrite")));

/* Some builds of SQLite seek, and then write. */
ssize_t write(int file, const void *bytes, size_t size_bytes)
{
    off_t offset = lseek(file, 0, SEEK_CUR);
    if (offset < 0)
        return syscall(SYS_write, file, bytes, size_bytes);
    ssize_t written_bytes = pwrite(file, bytes, size_bytes, offset);
    if (written_bytes > 0)
        lseek(file, written_bytes, SEEK_CUR);
    return written_bytes;
}

__attribute__((destructor)) static void report(void)
{
    printf("%ld\n", largest_log_bytes);
}
