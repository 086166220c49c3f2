/* Takes a sample of the running thread, and writes it among the thread's calls. */
#pragma once

#include "sampled_thread.h"

/* This is the handler of the sampling signal. */
void sample_take(const ucontext_t *context);

/* Writes the sample that the thread owes. */
void sample_write_owed(struct sampled_thread *thread);

/* Records the processor time since the thread's last sample. Block the signal first. */
void sample_record_rest(struct sampled_thread *thread);
