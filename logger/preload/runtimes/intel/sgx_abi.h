/* The part of the SDK's untrusted interface that the logger meets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint32_t sgx_status_t;
typedef uint64_t sgx_enclave_id_t;

#define SGX_SUCCESS 0
#define SGX_ERROR_UNEXPECTED 1
#define SGX_ERROR_ENCLAVE_CRASHED 0x1006
#define SGX_ERROR_STACK_OVERRUN 0x1009

typedef sgx_status_t (*ocall_bridge)(void *marshalled);
typedef sgx_status_t (*ecall_function)(sgx_enclave_id_t, int index, const void *ocall_table,
                                       void *marshalled);

struct ocall_table {
    size_t count; /* some readers take only the low 32 bits */
    ocall_bridge bridges[];
};
