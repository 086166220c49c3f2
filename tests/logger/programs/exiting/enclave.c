#include "enclave_t.h"

void ecall_wait(void)
{
    for (;;)
        ocall_wait();
}

void ecall_spin(int *has_entered)
{
    for (;;)
        *(volatile int *)has_entered = 1;
}

void ecall_late(void)
{
}

void ecall_from_destructor(void)
{
}

void ecall_quick(void)
{
}
