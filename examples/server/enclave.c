/* Derives a reply from each request and a secret, and sends it. */
#include "enclave_t.h"
#include "mix.h"

enum { WORDS = 8, ROUNDS_PER_WORD = 100 };

static const uint64_t SECRET = 0x5ec2e7;

static int send_reply(int connection, const uint64_t *body, uint64_t tag)
{
    int result = -1;
    if (ocall_send_header(&result, connection, WORDS * sizeof *body) != SGX_SUCCESS || result != 0)
        return -1;
    if (ocall_send_body(&result, connection, body) != SGX_SUCCESS || result != 0)
        return -1;
    return ocall_send_tag(&result, connection, tag) == SGX_SUCCESS ? result : -1;
}

uint64_t ecall_answer(int connection, uint64_t request)
{
    uint64_t body[WORDS], state = request ^ SECRET;
    for (int word = 0; word < WORDS; word++) {
        for (int round = 0; round < ROUNDS_PER_WORD; round++)
            state = mix(state);
        body[word] = state;
    }
    return send_reply(connection, body, mix(state)) == 0 ? state : 0;
}
