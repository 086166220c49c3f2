/* Follows the changes that the runtime makes to an enclave's mappings while it runs: for EDMM, and
 * for reserved memory. mprotect and munmap are exported; mmap comes through the logger's hook. */
#pragma once

void *memory_hooks_interpose_mmap(void *next);
