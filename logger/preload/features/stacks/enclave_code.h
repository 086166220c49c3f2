/* The enclaves whose stacks can be read, in a list that a signal handler can search. */
#pragma once

#include "base/mappings.h"
#include "base/memory_reader.h"
#include "code_unit.h"

struct enclave_code {
    _Atomic uint32_t entry; /* 0 while its place in the list is free */
    _Atomic uint32_t reader_count;
    uint64_t sgx_id;
    struct code_unit unit;
    enum stack_gap gap; /* why it can never be read */
};

/* Returns false if there is no memory. */
bool enclave_code_start(void);

/* The first asks for the table, so that it is made while the runtime loads the enclave. The second
 * must follow on the same thread. */
void enclave_code_prepare(const char *path, struct mapped_file buffer);
void enclave_code_add(const struct enclave_entry *facts, uint32_t entry);

/* Waits for those who are reading the enclave, since it is about to be unmapped. */
void enclave_code_remove(uint64_t sgx_id);

/* Both return NULL if there is no such enclave. Any other result must be released. */
struct enclave_code *enclave_code_take_by_entry(uint32_t entry);
struct enclave_code *enclave_code_take_by_address(uintptr_t address);
void enclave_code_release(struct enclave_code *enclave);

/* Aims the reader at the enclave. Returns GAP_NONE if its stacks can be unwound now. */
enum stack_gap enclave_code_open(const struct enclave_code *enclave, struct memory_reader *reader);
