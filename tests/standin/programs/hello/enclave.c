#include "enclave_t.h"

int ecall_double(int value)
{
    ocall_print("hello from the enclave");
    return 2 * value;
}
