/* A copy of the loader's list of code, which a signal handler can search. */
#pragma once

#include "base/memory_reader.h"
#include "code_unit.h"

/* Returns false if there is no memory. */
bool host_code_start(void);

/* Copies what was loaded since the last time, and asks for its tables. It takes locks. */
void host_code_refresh(void);

/* This is set when an address was not found, and so a refresh may help. */
extern _Atomic bool host_code_is_stale;

/* Returns NULL if the address is in no known file. `host` must be able to read any address. */
const struct code_unit *host_code_find(struct memory_reader *host, uintptr_t address);
