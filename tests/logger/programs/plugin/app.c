/* A library for Python's ctypes and for JNI, which both load it with RTLD_LOCAL. */
#include "enclave_u.h"
#include "host.h"

void ocall_tick(void)
{
}

sgx_enclave_id_t open_enclave(void)
{
    return create_enclave();
}

void make_calls(sgx_enclave_id_t enclave)
{
    for (int i = 0; i < 100; i++)
        CHECK(ecall_tick(enclave, 2));
}

void Java_Plugin_run(void)
{
    sgx_enclave_id_t enclave = create_enclave();
    make_calls(enclave);
    CHECK(sgx_destroy_enclave(enclave));
}

#ifdef CALL_WHILE_LOADING
#include <pthread.h>

static void *call_from_thread(void *enclave)
{
    pthread_setname_np(pthread_self(), "loading");
    make_calls(*(sgx_enclave_id_t *)enclave);
    return NULL;
}

/* It holds the loader's lock all the while. */
static __attribute__((constructor)) void call_while_loading(void)
{
    pthread_t thread;
    sgx_enclave_id_t enclave = create_enclave();
    pthread_create(&thread, NULL, call_from_thread, &enclave);
    pthread_join(thread, NULL);
}
#endif
