#include <sgx_thread.h>

#include "enclave_t.h"

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t released = SGX_THREAD_COND_INITIALIZER;
static int is_released;

void ecall_tick(void)
{
}

void ecall_beat(void)
{
}

void ecall_compute(long rounds)
{
    for (volatile long round = 0; round < rounds; round++)
        continue;
}

static void reply(void)
{
    for (int piece = 0; piece < 200; piece++)
        ocall_reply();
}

void ecall_serve(int requests)
{
    while (requests--) {
        ocall_accept();
        reply();
    }
}

void ecall_handle(void)
{
    ocall_recv();
    reply();
}

void ecall_park(void)
{
    sgx_thread_mutex_lock(&mutex);
    while (!is_released)
        sgx_thread_cond_wait(&released, &mutex);
    sgx_thread_mutex_unlock(&mutex);
}

void ecall_release(void)
{
    sgx_thread_mutex_lock(&mutex);
    is_released = 1;
    sgx_thread_cond_broadcast(&released);
    sgx_thread_mutex_unlock(&mutex);
}

void ecall_take_turns(int turns)
{
    while (turns--) {
        sgx_thread_mutex_lock(&mutex);
        ocall_hold();
        sgx_thread_mutex_unlock(&mutex);
    }
}
