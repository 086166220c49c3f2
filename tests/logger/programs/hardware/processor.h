/* Plays an SGX processor: ENCLU raises SIGILL here, and the handler does what the instruction and
 * the interrupts after it would have done. It ends the program if a register is disturbed. */
#ifndef PROCESSOR_H
#define PROCESSOR_H

#include <stdint.h>

/* What an entry is given as its TCS. */
struct enclave_run {
    long exits_left;
    int eresume_faults; /* once, on the first ERESUME */
    uintptr_t aep;      /* as given to EENTER */
    uintptr_t fault_seen_at;
    uintptr_t eresume_at;
};

void processor_start(void);

/* Runs `code`, which leads straight to an EENTER, until that entry ends. */
void processor_run_from(const void *code, struct enclave_run *run);

#endif
