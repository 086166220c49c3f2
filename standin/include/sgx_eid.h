/* The handle of an enclave. */
#ifndef STANDIN_SGX_EID_H
#define STANDIN_SGX_EID_H

#include <stdint.h>

typedef uint64_t sgx_enclave_id_t;

#endif
