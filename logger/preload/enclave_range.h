/* Learns where an enclave lies by watching the thread that creates it. The runtime does not say. */
#ifndef SGXPERF_ENCLAVE_RANGE_H
#define SGXPERF_ENCLAVE_RANGE_H

#include <stdint.h>

struct enclave_range {
    uint64_t base_address; /* 0 if none was seen */
    uint64_t size_bytes;
};

void enclave_range_watch(void);

/* Ends the watch. */
struct enclave_range enclave_range_seen(void);

#endif
