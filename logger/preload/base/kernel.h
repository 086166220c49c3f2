/* System calls made directly. Unlike libc's wrappers they leave errno alone, are no cancellation
 * points, cannot be interposed, and need no thread-local storage, which simulation mode corrupts
 * while enclave code runs. They return -errno on failure. */
#pragma once

#include "compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define PAGE_BYTES ((size_t)4096)
#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_S ((uint64_t)1000000000)
#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1)) /* in the kernel's masks */

static inline uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Turns -errno into what a function of libc does on failure. */
static inline NOT_SANITIZED long kernel_result_for_libc(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

static inline int kernel_open(int folder, const char *path, int flags)
{
    return (int)KERNEL(SYS_openat, folder, path, flags | O_CLOEXEC, 0666);
}

static inline void kernel_close(int descriptor)
{
    if (descriptor >= 0)
        KERNEL(SYS_close, descriptor);
}

/* Reads the start of a small file as a string, without a final newline. Returns the bytes read. */
static inline size_t kernel_read_text(const char *path, char *text, size_t capacity)
{
    int file = kernel_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
    long result = KERNEL(SYS_read, file, text, capacity - 1);
    kernel_close(file);
    size_t size_bytes = result > 0 ? (size_t)result : 0;
    text[size_bytes - (size_bytes && text[size_bytes - 1] == '\n')] = '\0';
    return size_bytes;
}

/* Returns NULL on failure. */
static inline void *kernel_map(size_t size_bytes, int protection, int flags, int descriptor)
{
    long address = KERNEL(SYS_mmap, 0, size_bytes, protection, flags, descriptor, 0);
    return address < 0 ? NULL : (void *)address;
}

static inline void *kernel_allocate(size_t size_bytes)
{
    return kernel_map(size_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

/* Forked children share this memory with their parent. */
static inline void *kernel_allocate_shared(size_t size_bytes)
{
    return kernel_map(size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
}

static inline void kernel_sleep(uint64_t duration_ns)
{
    struct timespec duration = {(time_t)(duration_ns / NS_PER_S), (long)(duration_ns % NS_PER_S)};
    KERNEL(SYS_nanosleep, &duration, NULL);
}

/* Returns the earlier mask. */
static inline uint64_t kernel_set_signal_mask(uint64_t mask)
{
    uint64_t earlier = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &earlier, sizeof mask);
    return earlier;
}
