/* Keeps simulated enclaves mapped while the process exits.
 *
 * The simulator's destructor unmaps every enclave. A thread that is inside one then has no stack on
 * which it could be stopped, and would crash the process while it waits for the collector. */
#include "base/kernel.h"
#include "record/closing.h"
#include "record/feature.h"
#include "record/runtime.h"

static __typeof__(&munmap) next_munmap;

static __attribute__((constructor)) void find_next_munmap(void)
{
    next_munmap = NEXT_FOUND_BY(next_through_features, munmap);
}

/* Allocators and sanitizers call this before our constructor, as they do mmap. */
EXPORTED NOT_SANITIZED int munmap(void *start, size_t size_bytes)
{
    if (!next_munmap)
        return (int)kernel_result_for_libc(KERNEL(SYS_munmap, start, size_bytes));
    if (exit_has_begun() && mapping_holds(&runtime.code, (uintptr_t)__builtin_return_address(0)))
        return 0;
    return next_munmap(start, size_bytes);
}
