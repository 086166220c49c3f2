#include "enclave_t.h"

#define LONG_ECALL_SPINS 20000000

void ecall_empty(void)
{
}

void ecall_with_ocall(void)
{
    ocall_empty();
}

void ecall_long(void)
{
    for (int spin = 0; spin < LONG_ECALL_SPINS; spin++)
        __asm__ volatile("");
}
