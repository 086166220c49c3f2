#include "memory.h"

#include "kernel.h"

#include <stdatomic.h>

#define ARENA_BYTES (16 * PAGE_BYTES)

/* It fills the page before the memory that it describes, so it is not wiped itself. */
struct region {
    _Alignas(PAGE_BYTES) struct region *next;
    size_t size_bytes;
};

static struct region *_Atomic regions_to_wipe;

void *fork_wiped_allocate(size_t size_bytes)
{
    struct region *region = kernel_allocate(sizeof *region + size_bytes);
    /* The kernel's wipe is preferred, because it also covers a fork that runs no handlers. */
    if (region && KERNEL(SYS_madvise, region + 1, size_bytes, MADV_WIPEONFORK) != 0) {
        region->size_bytes = size_bytes;
        while (!atomic_compare_exchange_weak(&regions_to_wipe, &region->next, region)) {
        }
    }
    return region ? region + 1 : NULL;
}

void fork_wipe_in_child(void)
{
    for (const struct region *region = regions_to_wipe; region; region = region->next)
        KERNEL(SYS_madvise, region + 1, region->size_bytes, MADV_DONTNEED);
}

void *arena_allocate(size_t size_bytes)
{
    static char *arena;
    static size_t left_bytes;
    size_bytes = (size_bytes + 15) & ~(size_t)15;
    if (size_bytes > ARENA_BYTES / 4)
        return kernel_allocate(size_bytes);
    if (size_bytes > left_bytes) {
        arena = kernel_allocate(ARENA_BYTES);
        left_bytes = arena ? ARENA_BYTES : 0;
        if (!arena)
            return NULL;
    }
    left_bytes -= size_bytes;
    return arena + left_bytes;
}
