/* In simulation mode enclave code runs on the enclave's own stack, whose pages get closed. So its
 * faults have to be delivered on another. */
#pragma once

/* Leaves the thread with a signal stack that is large enough and not in use. Safe in a handler,
 * on whose return the kernel brings back the earlier one. */
void signal_stack_ensure(void);
