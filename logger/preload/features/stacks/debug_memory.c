#include "debug_memory.h"

#include "base/kernel.h"

#include <pthread.h>
#include <sys/stat.h>

/* This keeps it out of the way of programs that count on getting the lowest free number. */
#define LOWEST_WANTED_DESCRIPTOR 900

static _Atomic int descriptor = -1;
static dev_t device;
static ino_t inode;

int debug_memory_descriptor(void)
{
    int number = descriptor;
    struct stat file = {0};
    return number >= 0 && KERNEL(SYS_fstat, number, &file) == 0 && file.st_dev == device &&
                   file.st_ino == inode
               ? number
               : -1;
}

/* The descriptor reads the parent's memory, which a child that gives up its rights must not. */
static void close_in_child(void)
{
    kernel_close(debug_memory_descriptor());
    descriptor = -1;
}

void debug_memory_open(void)
{
    static bool watches_forks;
    if (debug_memory_descriptor() >= 0)
        return;
    int file = kernel_open(AT_FDCWD, "/proc/self/mem", O_RDONLY);
    int moved = (int)KERNEL(SYS_fcntl, file, F_DUPFD_CLOEXEC, LOWEST_WANTED_DESCRIPTOR);
    if (moved >= 0) {
        kernel_close(file);
        file = moved;
    }
    struct stat status = {0};
    KERNEL(SYS_fstat, file, &status);
    device = status.st_dev;
    inode = status.st_ino;
    descriptor = file < 0 ? -1 : file;
    if (!watches_forks)
        watches_forks = pthread_atfork(NULL, NULL, close_in_child) == 0;
}
