/* The names of enclaves and calls in metrics-only mode. The collector reads them from the binaries,
 * once per binary and with the program's own rights, so the exporter never opens a program's file.
 * A forked child inherits them. */
#ifndef SGXPERF_CALL_NAMES_H
#define SGXPERF_CALL_NAMES_H

#include "counter_format.h"
#include "mappings.h"
#include "sgx_abi.h"

/* A number that all instances of an enclave share; 0, the unknown enclave, if there are too many.
 * The image is given by an absolute `path`, or else by `buffer`. */
uint32_t call_names_add_enclave(const char *path, struct mapped_file buffer);

/* Hold the process's lock for these. The second fills in the names that go with the slot's key. */
void call_names_add_ocalls(uint32_t enclave, const struct ocall_table *table);
void call_names_label(struct counter_slot *slot);

#endif
