//! summary = "RSA-OAEP on the longest message that fits"
//! bearssl = true
//! parameters.operation = { choices = ["encrypt", "decrypt"] }
//! parameters.bits = { default = [1024, 2048], choices = [1024, 2048, 3072, 4096] }
#include "rsa.h"

struct state {
    struct rsa_proof proof;
    br_hmac_drbg_context random;
    bool encrypts;
    size_t message_size;
    uint8_t message[RSA_MAX_BYTES], ciphertext[RSA_MAX_BYTES];
};

static bool encrypt_to(const struct state *state, uint8_t *ciphertext)
{
    br_hmac_drbg_context random = state->random;
    return br_rsa_i62_oaep_encrypt(&random.vtable, &br_sha256_vtable, NULL, 0,
                                   &state->proof.key.public, ciphertext, RSA_MAX_BYTES,
                                   state->message, state->message_size);
}

static const char *decrypt(const struct state *state)
{
    uint8_t data[RSA_MAX_BYTES];
    size_t size = state->proof.key.public.nlen;
    memcpy(data, state->ciphertext, size);
    bool is_right = br_rsa_i62_oaep_decrypt(&br_sha256_vtable, NULL, 0, &state->proof.key.secret,
                                            data, &size) &&
                    size == state->message_size && bench_equal(data, state->message, size);
    return is_right ? NULL : "decryption does not give the message";
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    const char *error = rsa_prepare(&state->proof, setup);
    if (error)
        return error;
    state->encrypts = bench_is(setup, "operation", "encrypt");
    state->message_size = state->proof.key.public.nlen - 2 * br_sha256_SIZE - 2;
    bench_fill(state->message, state->message_size);
    fixed_generator(&state->random);
    return encrypt_to(state, state->ciphertext) ? decrypt(state) : "encryption failed";
}

static const char *run(struct state *state)
{
    if (!state->encrypts)
        return decrypt(state);
    uint8_t ciphertext[RSA_MAX_BYTES];
    bool is_right = encrypt_to(state, ciphertext) &&
                    bench_equal(ciphertext, state->ciphertext, state->proof.key.public.nlen);
    return is_right ? NULL : "the ciphertext changed";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
