/* The table `epc_enclaves`: the enclaves that the kernel's probes saw. */
#pragma once

#include "../../../kprobe-module/include/paging_event.h"
#include "store/table.h"

/* Adds the row if need be. Returns its id, or 0 if the event names no enclave. */
int64_t epc_enclave_row(struct paging_enclave enclave, uint64_t address);
