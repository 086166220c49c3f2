#include "enclave_t.h"

#include <sgx_thread.h>

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t start = SGX_THREAD_COND_INITIALIZER;
static int waiting_count;
static int has_started;

void ecall_empty(void)
{
}

void ecall_private(void)
{
}

int ecall_add(int left, int right)
{
    return left + right;
}

void ecall_tick(int times)
{
    for (int i = 0; i < times; i++)
        ocall_tick();
}

void ecall_nest(int depth)
{
    if (depth > 0)
        ocall_nest(depth);
}

void ecall_act(void)
{
    ocall_act();
}

void ecall_await_start(void)
{
    sgx_thread_mutex_lock(&mutex);
    waiting_count++;
    while (!has_started)
        sgx_thread_cond_wait(&start, &mutex);
    sgx_thread_mutex_unlock(&mutex);
}

int ecall_start_when_waiting(int waiter_count)
{
    sgx_thread_mutex_lock(&mutex);
    int all_wait = waiting_count == waiter_count;
    if (all_wait) {
        has_started = 1;
        sgx_thread_cond_broadcast(&start);
    }
    sgx_thread_mutex_unlock(&mutex);
    return all_wait;
}
