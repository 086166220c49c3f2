/* Counts asynchronous exits, by sending the runtime's AEP through a trampoline of ours. */
#ifndef SGXPERF_AEX_H
#define SGXPERF_AEX_H

#include "mappings.h"
#include "sgx_abi.h"
#include "spool_format.h"

#include <ucontext.h>

/* What is in force, whatever was asked for. */
extern INTERNAL enum aex_mode aex_mode;
extern INTERNAL const char *aex_reason_off;

/* The exits of the thread's innermost ecall. The trampoline adds to it. */
extern PER_THREAD uint32_t aex_count_of_thread;

/* Hooks the AEP if the user asked for that and it is safe; otherwise changes nothing. */
void aex_start(const struct mapping *runtime);

/* A fault on ERESUME must seem to come from the AEP, or the runtime does not know it for its own.
 */
void aex_present_fault(int signal_number, ucontext_t *context);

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
    return aex_mode == AEX_OFF ? AEX_NOT_MEASURED : count;
}

#endif
