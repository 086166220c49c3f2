#include "enclave_u.h"
#include "host.h"
#include "timing.h"

static sgx_enclave_id_t enclave;

static uint64_t work_inside(uint64_t rounds, uint64_t steps)
{
    uint64_t value = 0;
    CHECK(ecall_work(enclave, &value, rounds, steps));
    return value;
}

int main(int count, char **words)
{
    enclave = create_enclave();
    return time_batches(count, words, work_inside);
}
