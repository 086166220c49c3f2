/* Usage: app unchanged|more-ocalls|slower-ecall */
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { REQUESTS = 500, WRITES = 5, COUNTS = 1000 };

static sgx_enclave_id_t enclave;
static int device;

void ocall_log(void)
{
}

void ocall_read(void)
{
    char block[4096];
    if (read(device, block, sizeof block) < 0)
        abort();
}

void ocall_write(void)
{
    if (write(device, "", 1) < 0)
        abort();
}

static void *count(void *unused)
{
    for (int done = 0; done < COUNTS; done++)
        CHECK(ecall_count(enclave));
    return unused;
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "unchanged";
    int writes = WRITES + (strcmp(variant, "more-ocalls") == 0);
    int effort = 1 + (strcmp(variant, "slower-ecall") == 0);
    device = open("/dev/zero", O_RDWR);
    enclave = create_enclave();
    CHECK(ecall_start(enclave));
    for (int request = 0; request < REQUESTS; request++) {
        CHECK(ecall_ping(enclave));
        CHECK(ecall_parse(enclave));
        CHECK(ecall_handle_request(enclave, writes));
        CHECK(ecall_sign(enclave, effort));
        if (request % 100 == 0)
            CHECK(ecall_compact(enclave));
    }
    pthread_t other;
    if (pthread_create(&other, NULL, count, NULL) != 0)
        abort();
    count(NULL);
    pthread_join(other, NULL);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
