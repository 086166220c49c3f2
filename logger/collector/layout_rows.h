/* The rows that say what each page of an image is for, and which symbol it holds. */
#ifndef SGXPERF_LAYOUT_ROWS_H
#define SGXPERF_LAYOUT_ROWS_H

#include "enclave_metadata.h"
#include "store.h"

/* The process that loaded the image decides which of its layouts is in force. */
void layout_rows_add(struct store *store, int64_t image_id, const struct symbols *image,
                     const struct enclave_metadata *metadata, int64_t process_id);

#endif
