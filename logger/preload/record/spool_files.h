/* The spool's files, as the program sees them.
 *
 * Each is opened once, when the process joins, and only the mapping of its start is kept. Any other
 * part is reached by copying that mapping and moving the copy along the file. That needs no path
 * and no descriptor, so it still works under seccomp, after chroot, and as another user. */
#pragma once

#include "base/compiler.h"
#include "spool_format.h"

#include <stdbool.h>

extern INTERNAL struct attach_reply attachment;

extern INTERNAL struct spool_file {
    const char *name;
    size_t near_bytes; /* this much of it is always mapped */
    char *near;
} records_file, catalog_file, images_file;

/* Opens a file of the spool by its path. Returns a descriptor, or -errno. */
int spool_open_by_path(const char *name, int flags);

bool spool_files_map(void);

/* Returns the address of a part of the file, or -errno. `*window` is NULL at first; it is then a
 * mapping of `size_bytes` that the next call uses again. */
long spool_file_view(const struct spool_file *file, uint64_t offset, size_t size_bytes,
                     char **window);

/* Gives mapped bytes their disk space, so that a store cannot raise SIGBUS. Returns 0 or -errno. */
long spool_claim_space(void *start, size_t size_bytes);

/* The file must be long enough. Returns 0 or -errno. */
long spool_file_write(const struct spool_file *file, uint64_t offset, const void *bytes,
                      size_t size_bytes);
