/* `app none|overflow|leak`: a program with a fault for AddressSanitizer or Valgrind to find. */
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>

#define BLOCK_BYTES 8

static sgx_enclave_id_t enclave;
static char *volatile block;

#ifdef OWN_OPTIONS
const char *__asan_default_options(void)
{
    return "color=never";
}
#endif

void ocall_tick(void)
{
}

static void *call(void *fault)
{
    CHECK(ecall_tick(enclave, 2));
    block = malloc(BLOCK_BYTES);
    block[strcmp(fault, "overflow") == 0 ? BLOCK_BYTES : 0] = 1;
    if (strcmp(fault, "leak") == 0)
        block = NULL;
    return NULL;
}

/* The thread's stack goes with it, so no stale pointer hides the leak. */
int main(int argc, char **argv)
{
    pthread_t thread;
    enclave = create_enclave();
    pthread_create(&thread, NULL, call, argv[argc - 1]);
    pthread_join(thread, NULL);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
