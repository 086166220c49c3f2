#include <sgx_thread.h>

#include "enclave_t.h"
#include "mix.h"

static sgx_thread_mutex_t counter_lock = SGX_THREAD_MUTEX_INITIALIZER;

/* Real work, not a wait for the clock: it must slow down when the machine does. */
static void work(int rounds)
{
    uint64_t state = 0;
    for (int round = 0; round < rounds; round++) {
        state = mix(state);
        __asm__ volatile("" : "+r"(state));
    }
}

void ecall_start(void)
{
    ocall_log();
}

void ecall_ping(void)
{
}

void ecall_parse(void)
{
    work(1000);
}

void ecall_handle_request(int writes)
{
    ocall_read();
    work(3000);
    for (int write = 0; write < writes; write++)
        ocall_write();
}

void ecall_sign(int effort)
{
    work(5000 * effort);
}

void ecall_compact(void)
{
    work(200000);
}

void ecall_count(void)
{
    sgx_thread_mutex_lock(&counter_lock);
    work(200);
    sgx_thread_mutex_unlock(&counter_lock);
}
