#include <sgx_trts_exception.h>

#include "enclave_t.h"

#define DIVISION_BYTES 2

static volatile int handled;

static int skip_division(sgx_exception_info_t *exception)
{
    exception->cpu_context.rip += DIVISION_BYTES;
    handled++;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int ecall_divide(void)
{
    sgx_register_exception_handler(1, skip_division);
    __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "eax", "ecx", "edx", "cc", "memory");
    return handled;
}
