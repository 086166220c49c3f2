#include "enclave_t.h"

static volatile int count;

__attribute__((constructor)) static void start_counting(void)
{
    count = 100;
}

int ecall_count(void)
{
    return ++count;
}

int ecall_call_out(int allowing)
{
    return (int)(allowing ? ocall_allowing_private() : ocall_allowing_none());
}

/* A nested ecall is bound by its own ocall's allow list, not by the outer one's. */
int ecall_private(void)
{
    return (int)ocall_allowing_none();
}

void ecall_addresses(uint64_t addresses[3])
{
    extern char image_base[] __asm__("__ehdr_start");
    addresses[0] = (uintptr_t)image_base;
    addresses[1] = (uintptr_t)addresses;
    addresses[2] = (uintptr_t)__builtin_frame_address(0);
}

void ecall_abort(void)
{
    abort();
}
