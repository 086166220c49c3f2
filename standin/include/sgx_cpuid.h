/* CPUID from inside an enclave. The EDL must import sgx_tstdc.edl. */
#ifndef STANDIN_SGX_CPUID_H
#define STANDIN_SGX_CPUID_H

#include "sgx_defs.h"
#include "sgx_error.h"

SGX_EXTERNC sgx_status_t sgx_cpuid(int registers[4], int leaf);
SGX_EXTERNC sgx_status_t sgx_cpuidex(int registers[4], int leaf, int subleaf);

#endif
