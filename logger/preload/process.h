/* This process's part in the recording, from its first enclave to its exit. */
#ifndef SGXPERF_PROCESS_H
#define SGXPERF_PROCESS_H

#include "lane.h"
#include "mappings.h"
#include "sgx_abi.h"

#define MOST_LANES 32768

/* A forked child finds all of this zeroed: no lock held, no lane taken, nothing announced. */
struct process {
    _Atomic uint32_t lock;
    _Atomic uint32_t entry; /* in the catalog; 0 until this process records something */
    uint32_t pid;
    _Atomic uint32_t lane_count;
    struct counters *_Atomic counters; /* in metrics-only mode, from the first call */
    struct lane lanes[MOST_LANES];
};

/* NULL until the first enclave is met. */
extern INTERNAL struct process *_Atomic process;

/* The code of the SGX runtime. */
extern INTERNAL struct mapping runtime_code;

/* Joins the recording, if that is still to do. False means that calls just pass through. */
bool process_start(void);
bool process_start_with_any_runtime(void);

/* Puts the process in the catalog if it is not there yet; 0 if that fails. */
uint32_t process_announce(void);

static inline bool process_is_announced(void)
{
    return process && process->entry;
}

/* For rare work only. Signals are blocked meanwhile, since a handler may make an ecall. */
uint64_t process_lock(void);
void process_unlock(uint64_t signal_mask);

/* Zeroed memory that lives as long as the process; NULL if there is none. Hold the lock. */
void *process_allocate(size_t size_bytes);

#endif
