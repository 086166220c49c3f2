/* Goes through the loader's list of files, in a way that is safe beside signal handlers and forks.
 * The loader locks that list only to change it, never while a library's constructor runs. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Call it once, before main. */
void loader_walk_start(void);

/* The walk ends when `visit` returns nonzero. Returns whether it did. */
typedef int (*object_visitor)(struct dl_phdr_info *object, size_t size, void *context);
bool loader_walk(object_visitor visit, void *context);
