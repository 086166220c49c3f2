/* Zeroed memory that is never freed. It stands in for malloc, which a hook must not call. */
#pragma once

#include <stddef.h>

/* Hold the process's lock. Returns NULL if there is no memory. */
void *arena_allocate(size_t size_bytes);

/* A forked child finds this memory zeroed again. Returns NULL if there is none. */
void *fork_wiped_allocate(size_t size_bytes);

/* Call it in a forked child. It does the wiping where the kernel is older than Linux 4.14. */
void fork_wipe_in_child(void);
