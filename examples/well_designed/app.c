/* Counts primes in the enclave, a quarter of the range at a time. */
#include "enclave_u.h"
#include "host.h"

enum { PARTS = 4 };

int main(int argc, char **argv)
{
    uint64_t limit = size_argument(argc, argv, "integers", 200000000);
    sgx_enclave_id_t enclave = create_enclave();

    double start = now_seconds();
    uint32_t total = 0;
    for (unsigned part = 0; part < PARTS; part++) {
        uint32_t first = (uint32_t)(limit * part / PARTS);
        uint32_t below = (uint32_t)(limit * (part + 1) / PARTS);
        uint32_t count = 0;
        CHECK(ecall_count_primes(enclave, &count, first, below));
        total += count;
        printf("primes below %u: %u\n", below, total);
    }
    print_workload_time(start);

    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
