/* Follows the changes that the runtime makes to an enclave's mappings while it runs: for EDMM, and
 * for reserved memory. mprotect and munmap are exported; mmap comes through the logger's hook. */
#ifndef SGXPERF_MEMORY_HOOKS_H
#define SGXPERF_MEMORY_HOOKS_H

#include <sys/mman.h>

extern void *_Atomic hidden_mmap;

void *watched_mmap(void *wanted, size_t size_bytes, int protection, int flags, int file,
                   off_t offset);

#endif
