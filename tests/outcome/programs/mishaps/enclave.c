#include <sgx_thread.h>
#include <stdlib.h>

#include "enclave_t.h"
#include "mistakes.h"

static sgx_thread_mutex_t shelves[2] = {SGX_THREAD_MUTEX_INITIALIZER, SGX_THREAD_MUTEX_INITIALIZER};
static sgx_thread_cond_t has_jobs = SGX_THREAD_COND_INITIALIZER;
static int jobs;
static int *volatile nowhere;

void ecall_ping(void)
{
}

static __attribute__((noinline)) int read_header(int mistake)
{
    if (mistake == ABORTS)
        abort();
    return mistake == READS_NULL ? *nowhere : 0;
}

int ecall_parse(int mistake)
{
    return read_header(mistake) + 1;
}

void ecall_report(int mistake)
{
    ocall_report(mistake);
}

void ecall_move(int shelf, int pauses)
{
    sgx_thread_mutex_lock(&shelves[shelf]);
    if (pauses)
        ocall_meet();
    sgx_thread_mutex_lock(&shelves[!shelf]);
    sgx_thread_mutex_unlock(&shelves[!shelf]);
    sgx_thread_mutex_unlock(&shelves[shelf]);
}

void ecall_update(int keeps_lock)
{
    sgx_thread_mutex_lock(&shelves[0]);
    if (!keeps_lock)
        sgx_thread_mutex_unlock(&shelves[0]);
}

void ecall_take(void)
{
    sgx_thread_mutex_lock(&shelves[0]);
    while (!jobs)
        sgx_thread_cond_wait(&has_jobs, &shelves[0]);
    jobs--;
    sgx_thread_mutex_unlock(&shelves[0]);
}

void ecall_work(void)
{
    for (;;)
        ecall_take();
}

void ecall_give(void)
{
    sgx_thread_mutex_lock(&shelves[0]);
    jobs++;
    sgx_thread_cond_signal(&has_jobs);
    sgx_thread_mutex_unlock(&shelves[0]);
}

void ecall_listen(void)
{
    ocall_receive();
}

void ecall_count(int for_ever, int holds_lock)
{
    if (holds_lock)
        sgx_thread_mutex_lock(&shelves[0]);
    if (for_ever)
        ocall_counting();
    for (volatile int goes_on = for_ever; goes_on;) {
    }
}

void ecall_store(const void *blob, size_t size_bytes)
{
    (void)blob, (void)size_bytes;
}

void ecall_admin(void)
{
}
