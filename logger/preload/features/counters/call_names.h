/* The names of enclaves and calls in metrics-only mode. The logger reads them from the binaries, so
 * the exporter never opens a program's file. A forked child inherits them. */
#pragma once

#include "base/mappings.h"
#include "counter_format.h"

/* Returns false if there is no memory. */
bool call_names_start(void);

/* Sets a number that all instances of an enclave share, in this process and in those that it forks.
 * If there are too many, it is 0, which stands for the unknown enclave. */
void call_names_add_enclave(const char *path, struct mapped_file buffer, uint32_t *entry);

/* Hold the process's lock for these. The second fills in the names that go with the slot's key. */
void call_names_add_ocalls(uint32_t enclave, const uintptr_t *bridges, uint32_t count);
void call_names_label(struct counter_slot *slot);
