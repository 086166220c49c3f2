/* Copies an enclave into the spool, once per session: the collector reads its symbols a moment
 * later, when the program may have deleted the file or freed the buffer. */
#pragma once

#include "base/mappings.h"
#include "spool_format.h"

/* An image is in the file at `path`, or else in `buffer`. Equal images have the same identity. */
uint64_t image_identity(const char *path, struct mapped_file buffer);

/* `copy` stays as it is if there is no room. */
void image_copy(const char *path, struct mapped_file buffer, struct image_extent *copy);
