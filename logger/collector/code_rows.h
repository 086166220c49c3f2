/* Names the program's own code: call sites, thread routines and ocall bridges. */
#ifndef SGXPERF_CODE_ROWS_H
#define SGXPERF_CODE_ROWS_H

#include "store.h"

/* NULL if the catalog lacks it. The pointer holds until the next call. */
const struct module *module_of(struct store *store, uint64_t entry);

/* The same for an enclave's image. */
const struct module *module_of_enclave(struct store *store, uint32_t entry);

/* The site's row (CALL_VALUE_NULL if it lies in no file; 0 if the catalog lacks it) and its ecall's
 * index. */
struct id_pair site_row(struct store *store, uint32_t entry);

/* NULL if it has none. Free it. */
char *routine_name(struct store *store, uint32_t site_entry);

/* Adds and names the functions of an ocall table. False if the catalog lacks it. */
bool ocall_rows_add(struct store *store, int64_t image_id, uint32_t table_entry);

#endif
