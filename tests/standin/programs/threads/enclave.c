#include <sgx_cpuid.h>
#include <sgx_thread.h>

#include "enclave_t.h"

static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t changed = SGX_THREAD_COND_INITIALIZER;
static volatile long total;
static int sleepers;

void ecall_empty(void)
{
}

/* Holds the mutex during the ocall. */
void ecall_pause(void)
{
    sgx_thread_mutex_lock(&mutex);
    ocall_pause();
    sgx_thread_mutex_unlock(&mutex);
}

long ecall_add(long times)
{
    while (times--) {
        sgx_thread_mutex_lock(&mutex);
        total = total + 1;
        sgx_thread_mutex_unlock(&mutex);
    }
    return total;
}

void ecall_await_signal(void)
{
    sgx_thread_mutex_lock(&mutex);
    sleepers++;
    sgx_thread_cond_wait(&changed, &mutex);
    sleepers--;
    sgx_thread_mutex_unlock(&mutex);
}

int ecall_sleepers(void)
{
    sgx_thread_mutex_lock(&mutex);
    int count = sleepers;
    sgx_thread_mutex_unlock(&mutex);
    return count;
}

void ecall_signal(int everyone)
{
    if (everyone)
        sgx_thread_cond_broadcast(&changed);
    else
        sgx_thread_cond_signal(&changed);
}

void ecall_lock_rules(int results[4])
{
    sgx_thread_mutex_t recursive = SGX_THREAD_RECURSIVE_MUTEX_INITIALIZER;
    results[0] = sgx_thread_mutex_unlock(&mutex);
    sgx_thread_mutex_lock(&mutex);
    results[1] = sgx_thread_mutex_trylock(&mutex);
    results[2] = sgx_thread_mutex_destroy(&mutex);
    sgx_thread_mutex_lock(&recursive);
    results[3] = sgx_thread_mutex_trylock(&recursive);
}

int ecall_highest_cpuid_leaf(void)
{
    int registers[4] = {0};
    sgx_cpuid(registers, 0);
    return registers[0];
}

/* Says that it is inside with stage 1, and stays until stage 2. */
void ecall_spin(int *stage)
{
    __atomic_store_n(stage, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(stage, __ATOMIC_SEQ_CST) != 2)
        __builtin_ia32_pause();
}
