/* Signs documents with a key that is stretched from a PIN. */
#include <sgx_trts.h>

#include "enclave_t.h"
#include "mix.h"

enum { STRETCHING_ROUNDS = 1000000, LOCKED = 0 };

static uint64_t key = LOCKED;

static uint64_t stretch(uint64_t value)
{
    for (int round = 0; round < STRETCHING_ROUNDS; round++)
        value = mix(value);
    return value;
}

void ecall_enter_pin(uint32_t pin)
{
    key = stretch(pin);
}

void ecall_lock(void)
{
    key = LOCKED;
}

/* Left over from debugging. */
uint64_t ecall_export_key(void)
{
    return key;
}

uint64_t ecall_sign(const char *document, size_t size)
{
    if (!document || !sgx_is_outside_enclave(document, size))
        return 0;
    if (key == LOCKED && (ocall_ask_for_pin() != SGX_SUCCESS || key == LOCKED))
        return 0;
    uint64_t digest = key;
    for (size_t i = 0; i < size; i++)
        digest = mix(digest ^ (unsigned char)document[i]);
    return stretch(digest);
}
