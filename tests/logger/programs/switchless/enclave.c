#include "enclave_t.h"

void ecall_quick(void)
{
}

void ecall_make_ocalls(int times)
{
    for (int i = 0; i < times; i++)
        ocall_quick();
}
