#include "enclave_t.h"

void ecall_empty(void)
{
}
