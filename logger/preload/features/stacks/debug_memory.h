/* On hardware, an enclave can be read only through /proc/self/mem, and only if it is a debug one.
 */
#pragma once

/* Call it while an enclave is being created: the runtime opens its device then too. Hold the
 * process's lock. */
void debug_memory_open(void);

/* Returns the descriptor, or -1 if there is none, or the program has closed or reused it. */
int debug_memory_descriptor(void);
