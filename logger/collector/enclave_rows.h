/* The rows of enclaves, their images and their functions. Each is made when first needed. */
#ifndef SGXPERF_ENCLAVE_ROWS_H
#define SGXPERF_ENCLAVE_ROWS_H

#include "store.h"

/* The ids of the enclave (0 if the catalog lacks it) and of its image. */
struct id_pair enclave_row(struct store *store, uint32_t entry);

/* Its image's copy in the spool or, failing that, its own file. Free it. */
char *enclave_readable_path(const struct store *store, const struct enclave_entry *enclave);

int64_t function_row(struct store *store, int64_t image_id, bool is_ocall, int32_t index);
void function_row_name_if_nameless(struct store *store, int64_t function_id, const char *name);

#endif
