#include "enclave_t.h"

void ecall_with_ocall(void)
{
    ocall_empty();
}

/* The second ocall is made on the way back, when deeper calls have come and gone. */
void ecall_nest(unsigned levels)
{
    ocall_nest(levels - 1);
    ocall_empty();
}
