/* app COUNT, under the logger: makes COUNT empty ecalls through the logger and as many past it, in
 * alternating batches, and prints the processor time in ns per ecall of each route. No batch is
 * left out. It waits for a line before and after, so that the collector's time can be read too. */
#include "batches.h"
#include "routes.h"

#define BATCH_ECALLS 500
/* Enough to fill a rolling recording of 8 MiB, which from then on drops what is oldest. */
#define WARM_UP_ECALLS 300000

static ecall_function current_route;

void ocall_empty(void)
{
}

sgx_status_t sgx_ecall(sgx_enclave_id_t enclave, int index, const void *table, void *marshalled)
{
    return current_route(enclave, index, table, marshalled);
}

static double processor_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static double processor_ns_of(ecall_function route, sgx_enclave_id_t enclave, unsigned count)
{
    current_route = route;
    double start_ns = processor_ns();
    for (unsigned i = 0; i < count; i++)
        CHECK(ecall_empty(enclave));
    return processor_ns() - start_ns;
}

static void wait_for_line(void)
{
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    unsigned count = size_argument(argc, argv, "ecalls", BATCH_ECALLS);
    ecall_function untraced = runtime_ecall(), traced = logger_ecall();
    sgx_enclave_id_t enclave = create_enclave();
    processor_ns_of(traced, enclave, WARM_UP_ECALLS);
    printf("%d\n", WARM_UP_ECALLS);
    wait_for_line();

    double untraced_ns = 0, traced_ns = 0;
    for (unsigned left = count; left;) {
        unsigned batch_size = left < BATCH_ECALLS ? left : BATCH_ECALLS;
        untraced_ns += processor_ns_of(untraced, enclave, batch_size);
        traced_ns += processor_ns_of(traced, enclave, batch_size);
        left -= batch_size;
    }
    printf("%.1f %.1f\n", untraced_ns / count, traced_ns / count);
    wait_for_line();
    return 0;
}
