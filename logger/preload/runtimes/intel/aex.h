/* Counts asynchronous exits, by sending the runtime's AEP through a trampoline of ours. */
#pragma once

#include "record/runtime.h"

/* The trampoline counts here the exits of the thread's innermost ecall. */
extern PER_THREAD uint32_t aex_count_of_thread;

/* It is AEX_NOT_MEASURED, which has every bit set, until the AEP is hooked, and then 0. */
extern INTERNAL uint32_t aex_unmeasured_bits;

bool aex_is_still_to_hook(void);

/* These hook the AEP if the user asked for that and it is safe, and otherwise change nothing. The
 * first is for a runtime that asks where the vDSO is. If it returns true, hide the vDSO. */
bool aex_hook_while_loading(const struct mapping *code);
void aex_start(void);

/* Returns the enclosing ecall's count so far, for `aex_end_ecall`. */
static inline uint32_t aex_begin_ecall(void)
{
    uint32_t outer_count = aex_count_of_thread;
    aex_count_of_thread = 0;
    return outer_count;
}

static inline uint32_t aex_end_ecall(uint32_t outer_count)
{
    uint32_t count = aex_count_of_thread;
    aex_count_of_thread = outer_count;
    return count | aex_unmeasured_bits;
}
