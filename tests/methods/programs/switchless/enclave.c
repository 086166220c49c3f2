#include "enclave_t.h"

int ecall_quick(int value)
{
    return value + 1;
}
