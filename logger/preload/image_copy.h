/* Copies an enclave into the spool, once per session: the collector reads its symbols a moment
 * later, when the program may have deleted the file or freed the buffer. */
#ifndef SGXPERF_IMAGE_COPY_H
#define SGXPERF_IMAGE_COPY_H

#include "mappings.h"
#include "spool_format.h"

/* `name` becomes the copy's name, or stays empty. */
void image_copy_file(const char *path, char name[IMAGE_NAME_BYTES]);
void image_copy_buffer(struct mapped_file image, char name[IMAGE_NAME_BYTES]);

#endif
