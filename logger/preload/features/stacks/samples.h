/* Takes a sample of the running thread, and writes it among the thread's calls. */
#pragma once

#include "sampled_thread.h"

/* This is the handler of the sampling signal. */
void sample_take(const ucontext_t *context);

/* Works as `thread_faulted` in struct feature. */
void sample_fault(struct record fault, const ucontext_t *context);

/* Call it as soon as an ecall on hardware has failed, with the frame that made it. If a fault ended
 * it, this records the stack. */
void sample_failed_ecall(uint32_t enclave_entry, uint32_t status, uintptr_t frame);

/* Writes the sample that the thread owes. */
void sample_write_owed(struct sampled_thread *thread);

/* Records the processor time since the thread's last sample. Block the signal first. */
void sample_record_rest(struct sampled_thread *thread);
