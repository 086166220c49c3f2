/* app COUNT: times each of COUNT empty ecalls, and prints how many took over 100 µs. */
#include "batches.h"

#define SLOW_NS 100000
/* Enough to fill a window of 8 MiB: a page that is written for the first time costs more. */
#define WARM_UP_ECALLS 300000

void ocall_empty(void)
{
}

int main(int argc, char **argv)
{
    unsigned count = size_argument(argc, argv, "ecalls", 1), slow_count = 0;
    sgx_enclave_id_t enclave = create_enclave();
    batch_ns_per_ecall(ecall_empty, enclave, WARM_UP_ECALLS);
    for (unsigned i = 0; i < count; i++)
        slow_count += batch_ns_per_ecall(ecall_empty, enclave, 1) > SLOW_NS;
    printf("%u %d\n", slow_count, WARM_UP_ECALLS);
    return 0;
}
