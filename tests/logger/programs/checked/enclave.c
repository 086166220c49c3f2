#include "enclave_t.h"

void ecall_tick(int times)
{
    for (int i = 0; i < times; i++)
        ocall_tick();
}
