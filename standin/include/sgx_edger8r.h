/* What generated bridges call to cross the boundary. */
#ifndef STANDIN_SGX_EDGER8R_H
#define STANDIN_SGX_EDGER8R_H

#include <stddef.h>

#include "sgx_defs.h"
#include "sgx_eid.h"
#include "sgx_error.h"

/* Outside the enclave. */
SGX_EXTERNC sgx_status_t sgx_ecall(sgx_enclave_id_t id, int index, const void *ocall_table,
                                   void *ms);
SGX_EXTERNC sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t id, int index,
                                              const void *ocall_table, void *ms);

/* Inside it. sgx_ocalloc takes room on the host's stack; sgx_ocfree gives all of it back. */
SGX_EXTERNC sgx_status_t sgx_ocall(unsigned index, void *ms);
SGX_EXTERNC sgx_status_t sgx_ocall_switchless(unsigned index, void *ms);
SGX_EXTERNC void *sgx_ocalloc(size_t size);
SGX_EXTERNC void sgx_ocfree(void);

#endif
