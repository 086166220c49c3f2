/* The table `enclaves`. */
#pragma once

#include "store/table.h"

/* Adds the row if need be. Returns its id, or 0 if the catalog lacks the entry, and as the detail
 * the id of its image. */
struct id_pair enclave_row(uint32_t entry);

/* Returns 0 if the enclave's size is unknown or impossible. */
int64_t enclave_page_count(int64_t enclave_id);
