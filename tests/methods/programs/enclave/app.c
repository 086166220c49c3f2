#include <pthread.h>
#include <signal.h>

#include "enclave_u.h"
#include "host.h"

static sgx_enclave_id_t enclave;
static int dies_in_ocall;

void ocall_visit(void)
{
    if (dies_in_ocall)
        raise(SIGKILL);
    CHECK(ecall_inner(enclave));
}

/* Short ecalls, so that the threads keep trading their slots. */
static void *worker(void *count)
{
    int result = 0;
    for (long i = 0; i < (long)count; i++)
        CHECK(ecall_fib(enclave, &result, 2));
    return NULL;
}

int main(int count, char **words)
{
    enclave = create_enclave();
    for (int i = 1; i < count; i++) {
        int result = 0;
        dies_in_ocall = strcmp(words[i], "killed") == 0;
        if (strcmp(words[i], "fib") == 0) {
            CHECK(ecall_fib(enclave, &result, 20));
            printf("%d\n", result);
        } else if (strcmp(words[i], "nested") == 0 || dies_in_ocall) {
            CHECK(ecall_outer(enclave));
        } else if (strcmp(words[i], "pauses") == 0) {
            CHECK(ecall_pauses(enclave));
        } else if (strcmp(words[i], "jumps") == 0) {
            CHECK(ecall_jumps(enclave, 10));
        } else if (strcmp(words[i], "again") == 0) {
            CHECK(sgx_destroy_enclave(enclave));
            enclave = create_enclave();
        } else if (strcmp(words[i], "threads") == 0) {
            pthread_t threads[4];
            for (long t = 0; t < 4; t++)
                pthread_create(&threads[t], NULL, worker, (void *)(1000 * (t + 1)));
            for (long t = 0; t < 4; t++)
                pthread_join(threads[t], NULL);
        }
    }
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
