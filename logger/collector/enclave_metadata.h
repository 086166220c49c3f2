/* Reads the metadata that sgx_sign puts in an enclave file. */
#ifndef SGXPERF_ENCLAVE_METADATA_H
#define SGXPERF_ENCLAVE_METADATA_H

#include "symbols.h"

#define MEASUREMENT_BYTES 32

struct enclave_metadata {
    bool is_present;
    unsigned char measurement[MEASUREMENT_BYTES]; /* MRENCLAVE */
    uint64_t tcs_count;
    uint64_t tcs_max;
    bool tcs_binds;
};

struct enclave_metadata enclave_metadata_read(const struct symbols *image);

#endif
