#include "memory_hooks.h"

#include "base/compiler.h"
#include "watch.h"

#include <string.h>

static void *_Atomic hidden_mmap;

/* Allocators call these, so looking up libc's own would call them back. */
static long change(long call, void *start, size_t size_bytes, int protection, int flags, int file,
                   off_t offset)
{
    bool is_watching = watch_is_active();
    uint64_t signal_mask = is_watching ? lock_enter(&watch_lock) : 0;
    long result = KERNEL(call, start, size_bytes, protection, flags, file, offset);
    if (is_watching) {
        if (result >= 0)
            watch_note_permissions((uintptr_t)start, size_bytes, protection);
        lock_leave(&watch_lock, signal_mask);
    }
    return kernel_result_for_libc(result);
}

EXPORTED int mprotect(void *start, size_t size_bytes, int protection)
{
    return (int)change(SYS_mprotect, start, size_bytes, protection, 0, 0, 0);
}

static int watched_munmap(void *start, size_t size_bytes)
{
    return (int)change(SYS_munmap, start, size_bytes, UNMAPPED, 0, 0, 0);
}

static void *watched_mmap(void *wanted, size_t size_bytes, int protection, int flags, int file,
                          off_t offset)
{
    if ((flags & MAP_FIXED) && watch_is_active())
        return (void *)change(SYS_mmap, wanted, size_bytes, protection, flags, file, offset);
    return ((__typeof__(&mmap))hidden_mmap)(wanted, size_bytes, protection, flags, file, offset);
}

void *memory_hooks_interpose(const char *name, void *next)
{
    if (strcmp(name, "munmap") == 0)
        return (void *)watched_munmap;
    if (strcmp(name, "mmap") != 0)
        return next;
    hidden_mmap = next;
    return (void *)watched_mmap;
}
