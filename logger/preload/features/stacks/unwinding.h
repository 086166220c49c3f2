/* Makes a walk's `stack` and `count` ready to be recorded: the frames inside the thread's call, and
 * how far they can be trusted. Safe in a signal handler. */
#pragma once

#include "walk.h"

/* The walk's reader must be aimed at the enclave, whose table must be there. */
void unwind_enclave_sample(struct walk *walk, const struct code_unit *enclave,
                           const struct registers *registers);
void unwind_ocall(struct walk *walk, const struct code_unit *enclave,
                  const struct registers *registers);

/* `ocall_frame` is that of the open ocall's wrapper, or 0. */
void unwind_host_sample(struct walk *walk, const struct registers *registers,
                        uintptr_t ocall_frame);

void unwind_nothing(struct walk *walk, enum stack_side side, enum stack_gap gap);

static inline uint32_t unwound_bytes(const struct walk *walk)
{
    return (uint32_t)(offsetof(struct stack_payload, frames) +
                      walk->count * sizeof(struct stack_frame));
}
