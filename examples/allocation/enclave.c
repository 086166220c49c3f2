/* Derives each user's access token from a secret, and writes it to the host's memory. */
#include <sgx_trts.h>

#include "enclave_t.h"
#include "mix.h"

enum { MAX_DIGITS = 4096 };

static const uint64_t SECRET = 0x5ec2e7;

char *ecall_issue_token(uint64_t user, size_t digits)
{
    void *memory = NULL;
    if (ocall_malloc(&memory, digits + 1) != SGX_SUCCESS)
        return NULL;
    if (!memory || digits > MAX_DIGITS || !sgx_is_outside_enclave(memory, digits + 1))
        return NULL;
    char *token = memory;
    uint64_t state = SECRET ^ user;
    for (size_t i = 0; i < digits; i++) {
        state = mix(state);
        token[i] = "0123456789abcdef"[state % 16];
    }
    token[digits] = '\0';
    return token;
}
