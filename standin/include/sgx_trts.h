/* Which side of the boundary a buffer lies on. One that straddles it is on neither. */
#ifndef STANDIN_SGX_TRTS_H
#define STANDIN_SGX_TRTS_H

#include <stddef.h>

#include "sgx_defs.h"
#include "sgx_error.h"

SGX_EXTERNC int sgx_is_within_enclave(const void *address, size_t size);
SGX_EXTERNC int sgx_is_outside_enclave(const void *address, size_t size);

#endif
