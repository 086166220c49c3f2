/* Repeats one ecall, timing it in short batches.
 *
 *   app ecall|ocall|long COUNT [THREADS]
 *
 * Prints, in ns per ecall, a low percentile of the batches (steady on a noisy machine) and their
 * mean, then the peak resident memory in KiB. Each thread has an enclave of its own, so that the
 * runtime's locks on one do not hide what the logger adds. */
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>

#define MOST_THREADS 64
#define SHORT_BATCH 100
#define LOW_PERCENTILE 10

struct loop {
    pthread_t thread;
    sgx_enclave_id_t enclave;
    double *batch_seconds;
};

static sgx_status_t (*ecall)(sgx_enclave_id_t);
static size_t batch_size = SHORT_BATCH;
static size_t batch_count;

void ocall_empty(void)
{
}

static void *run_loop(void *context)
{
    const struct loop *loop = context;
    for (size_t batch = 0; batch < batch_count; batch++) {
        double start_seconds = now_seconds();
        for (size_t i = 0; i < batch_size; i++)
            CHECK(ecall(loop->enclave));
        loop->batch_seconds[batch] = now_seconds() - start_seconds;
    }
    return NULL;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Not getrusage: its peak starts at that of the process which ran us. */
static long peak_resident_kib(void)
{
    char line[256];
    long peak_kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak_kib = strtol(line + strlen("VmHWM:"), NULL, 10);
    if (status)
        fclose(status);
    return peak_kib;
}

int main(int argc, char **argv)
{
    size_t thread_count = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
    if (argc > 2) {
        ecall = strcmp(argv[1], "ecall") == 0   ? ecall_empty
                : strcmp(argv[1], "ocall") == 0 ? ecall_with_ocall
                : strcmp(argv[1], "long") == 0  ? ecall_long
                                                : NULL;
        batch_size = ecall == ecall_long ? 1 : SHORT_BATCH;
        batch_count = strtoul(argv[2], NULL, 10) / batch_size;
    }
    if (!ecall || !batch_count || thread_count < 1 || thread_count > MOST_THREADS) {
        fprintf(stderr, "usage: %s ecall|ocall|long COUNT [THREADS]\n", argv[0]);
        return 2;
    }

    size_t total = batch_count * thread_count;
    double *seconds = calloc(total, sizeof *seconds);
    if (!seconds)
        return 1;
    static struct loop loops[MOST_THREADS];
    for (size_t i = 0; i < thread_count; i++)
        loops[i] = (struct loop){0, create_enclave(), seconds + i * batch_count};
    for (size_t i = 1; i < thread_count; i++)
        pthread_create(&loops[i].thread, NULL, run_loop, &loops[i]);
    run_loop(&loops[0]);
    for (size_t i = 1; i < thread_count; i++)
        pthread_join(loops[i].thread, NULL);

    double sum_seconds = 0;
    for (size_t i = 0; i < total; i++)
        sum_seconds += seconds[i];
    qsort(seconds, total, sizeof *seconds, compare);
    double ns_per_ecall = 1e9 / (double)batch_size;
    printf("%.1f %.1f %ld\n", seconds[total * LOW_PERCENTILE / 100] * ns_per_ecall,
           sum_seconds / (double)total * ns_per_ecall, peak_resident_kib());
    free(seconds);
    return 0;
}
