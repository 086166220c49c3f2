#include "enclave_t.h"

void ecall_outer(void)
{
    ocall_outer();
}

void ecall_inner(void)
{
    ocall_inner();
}
