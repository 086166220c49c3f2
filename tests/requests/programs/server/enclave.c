#include <sgx_thread.h>

#include "enclave_t.h"

static volatile long sink;
static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline)) void spin(long rounds)
{
    while (rounds--)
        sink += rounds;
}

#ifdef CONSTRUCTOR
__attribute__((constructor)) static void prepare(void)
{
    spin(200000000);
}
#endif

void ecall_exchange(void)
{
    for (int part = 0; part < 6; part++)
        ocall_fetch(part);
}

void ecall_put(int should_sync)
{
    ocall_emit();
    if (should_sync)
        ocall_sync();
}

__attribute__((noinline)) static void rebuild_table(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink ^= i;
}

void ecall_lookup(long table_rounds, long rounds)
{
    rebuild_table(table_rounds);
    spin(rounds);
}

void ecall_command(int command)
{
    if (command == 0)
        ocall_load();
    if (command == 2) {
        spin(40000000);
        ocall_emit();
    }
}

void ecall_serve(int requests)
{
    while (requests--) {
        ocall_accept();
        ocall_load();
        ocall_emit();
        ocall_emit();
    }
}

void ecall_hold(void)
{
    sgx_thread_mutex_lock(&mutex);
    ocall_holding();
    sgx_thread_mutex_unlock(&mutex);
}

void ecall_touch(void)
{
    sgx_thread_mutex_lock(&mutex);
    sgx_thread_mutex_unlock(&mutex);
}

void ecall_tls_new(void)
{
}

void ecall_tls_handshake(void)
{
    spin(1000000);
}

void ecall_tls_read(void)
{
    for (int i = 0; i < 4; i++)
        ocall_load();
}

void ecall_tls_write(void)
{
    ocall_emit();
}

void ecall_tls_free(void)
{
}

void ecall_err_clear(void)
{
}

void ecall_err_peek(void)
{
}
