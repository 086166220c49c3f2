/* Reads the spool's catalog, and its copies of enclaves. */
#pragma once

#include "spool/spool.h"

/* Reads a catalog entry, and ends it with a zero byte. Returns NULL if it is missing, of another
 * type or too small. Free it. */
void *spool_read_entry(const struct spool *spool, uint64_t entry, enum entry_type type,
                       size_t least_bytes, size_t *size_bytes);

/* Enclaves that have the same key are read from the same bytes. It is never 0. */
uint64_t image_key(const struct enclave_entry *enclave);

/* Returns a descriptor of the enclave's copy, or -1 if the spool has none. */
int spool_open_image(const struct spool *spool, const struct enclave_entry *enclave);
