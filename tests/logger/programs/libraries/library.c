/* Two call sites, in a library that the test makes many copies of. */
#include <stdint.h>

typedef int (*ecall_function)(uint64_t enclave);

int call_early(ecall_function ecall, uint64_t enclave)
{
    return ecall(enclave) != 0;
}

int call_late(ecall_function ecall, uint64_t enclave)
{
    return ecall(enclave) == 0 ? 0 : 2;
}
