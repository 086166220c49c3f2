/* app ecall|ocall|long COUNT: repeats one ecall. Prints, in ns per ecall, a low percentile of the
 * batches and their mean, then in KiB its peak resident memory, and its present and peak address
 * space. */
#include "batches.h"

void ocall_empty(void)
{
}

/* Not getrusage: its peak starts at that of the process which ran us. */
static long status_kib(const char *key)
{
    char line[256];
    long size_kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            size_kib = strtol(line + strlen(key), NULL, 10);
    if (status)
        fclose(status);
    return size_kib;
}

int main(int argc, char **argv)
{
    loop_ecall ecall = argc > 2 ? ecall_named(argv[1]) : NULL;
    size_t batch_size = ecall == ecall_long ? 1 : SHORT_BATCH;
    size_t batch_count = ecall ? strtoul(argv[2], NULL, 10) / batch_size : 0;
    double *batches_ns = batch_count ? calloc(batch_count, sizeof *batches_ns) : NULL;
    if (!batches_ns) {
        fprintf(stderr, "usage: %s ecall|ocall|long COUNT\n", argv[0]);
        return 2;
    }
    sgx_enclave_id_t enclave = create_enclave();
    double sum_ns = 0;
    for (size_t i = 0; i < batch_count; i++)
        sum_ns += batches_ns[i] = batch_ns_per_ecall(ecall, enclave, batch_size);
    long peak_kib = status_kib("VmHWM:");
    printf("%.1f %.1f %ld %ld %ld\n", low_percentile(batches_ns, batch_count),
           sum_ns / (double)batch_count, peak_kib, status_kib("VmSize:"), status_kib("VmPeak:"));
    free(batches_ns);
    return 0;
}
