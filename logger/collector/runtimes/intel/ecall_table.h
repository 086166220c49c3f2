/* Reads the tables that sgx_edger8r generated into an enclave file, as runtime.h describes. */
#pragma once

#include "runtimes/runtime.h"

const struct symbol *ecall_table_symbol(const struct symbols *image);
struct ecall_entry *ecall_table_read(const struct symbols *image, size_t *count);
const unsigned char *allow_lists_read(const struct symbols *image, size_t ecall_count,
                                      uint64_t *ocall_count);
