/* Benchmode of sgx-perf (2018): no trace, only the first thread's AEX counts on stderr. */
#pragma once

#include "sgx_abi.h"

/* Makes an ecall that is not recorded, and counts it if Benchmode is on. */
sgx_status_t benchmode_ecall(ecall_function runtime_ecall, sgx_enclave_id_t sgx_id, int index,
                             const void *ocall_table, void *marshalled);

void benchmode_print(void);
