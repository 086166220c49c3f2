/* The rows of EPC paging. */
#ifndef SGXPERF_PAGING_ROWS_H
#define SGXPERF_PAGING_ROWS_H

#include "store.h"

/* The lane's latest record is a RECORD_PAGING. */
bool paging_rows_add(struct store *store, const struct lane_reader *lane, uint64_t time_ns);

/* Ties the kernel's enclaves to the program's. Pages are evicted while an enclave is still being
 * created, before it has a row, so this is tried at each commit. */
void paging_rows_tie_enclaves(struct store *store);

/* Which pages another program's enclave touches is none of this trace's business. */
void paging_rows_forget_foreign_addresses(struct store *store);

#endif
