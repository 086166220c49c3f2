#include "enclave_t.h"

#include <sgx_edger8r.h>

static char bytes[1 << 17], answer[1 << 17];

void ecall_send(size_t size, int levels)
{
    int result = 0;
    ocall_nothing();
    ocall_exchange(&result, bytes, answer, size);
    if (levels)
        ocall_nest(size, levels - 1);
    ocall_send(bytes, size);
}

void ecall_send_switchless(size_t size)
{
    ocall_send_switchless(bytes, size);
}

/* Makes ocall_elsewhere as a library might that has its own marshalling. */
void ecall_send_elsewhere(void *block)
{
    sgx_ocall(0, block);
}

void ecall_compute(uint64_t steps)
{
    for (volatile uint64_t step = 0; step < steps;)
        step = step + 1;
}

void ecall_serve(uint64_t steps, int sleep_us)
{
    ocall_sleep(sleep_us);
    ecall_compute(steps);
    ocall_compute(steps);
}
