/* The table `processes`. */
#pragma once

#include "store/table.h"

/* Adds the row if need be. Returns its id, or 0 if the catalog lacks the entry. */
int64_t process_row(uint32_t entry);

/* A simulation library has no version of its own, so it takes that of the enclave's SDK. */
void process_note_enclave_sdk(int64_t process_id, const char *version);
/* The same, where an earlier process has loaded that enclave already. */
void process_share_enclave_sdk(int64_t process_id, int64_t earlier_id);
