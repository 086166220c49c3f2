/* Runs random reads and writes, four to one, through the enclave's block driver. */
#include <inttypes.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { BATCH = 5000 };

int ocall_getpid(void)
{
    return getpid();
}

int main(int argc, char **argv)
{
    unsigned requests = size_argument(argc, argv, "requests", 50000);
    sgx_enclave_id_t enclave = create_enclave();

    double start = now_seconds();
    uint64_t total = 0;
    for (unsigned done = 0; done < requests; done += BATCH) {
        uint64_t checksum = 0;
        unsigned left = requests - done;
        CHECK(ecall_run_requests(enclave, &checksum, done, left < BATCH ? left : BATCH));
        total += checksum;
    }
    print_workload_time(start);

    printf("checksum of the reads: %" PRIu64 "\n", total);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
