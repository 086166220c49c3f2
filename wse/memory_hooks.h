/* Follows the changes that the runtime makes to an enclave's mappings while it runs: for EDMM, and
 * for reserved memory. mprotect is exported; mmap and munmap come through the logger's hooks. */
#pragma once

void *memory_hooks_interpose(const char *name, void *next);
