/* Follows the changes that the runtime makes to an enclave's mappings while it runs: for EDMM, and
 * for reserved memory. mprotect and munmap are exported; mmap comes through the logger's hook. */
#ifndef SGXPERF_MEMORY_HOOKS_H
#define SGXPERF_MEMORY_HOOKS_H

void *memory_hooks_interpose_mmap(void *next);

#endif
