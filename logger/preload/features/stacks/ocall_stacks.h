/* Chooses the ocalls at which the enclave's stack is taken, and takes it. The thread's `crossing`
 * is that ocall. */
#pragma once

#include "sampled_thread.h"

/* Returns how many calls this one stands for, or 0 if it is not drawn. */
uint32_t ocall_stack_draw(struct sampled_thread *thread, uint64_t now_ns);

/* A slow ocall is always taken, since the unwinding costs little beside it. */
bool ocall_is_slow(uint64_t duration_ns);

void ocall_stack_take(struct sampled_thread *thread, enum ocall_moment moment, uint32_t weight);
