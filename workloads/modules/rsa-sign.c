//! summary = "RSA signatures (PKCS #1 v1.5) of a SHA-256 digest"
//! bearssl = true
//! parameters.operation = { choices = ["sign", "verify"] }
//! parameters.bits = { default = [1024, 2048], choices = [1024, 2048, 3072, 4096] }
#include "rsa.h"

struct state {
    struct rsa_proof proof;
    bool signs;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    state->signs = bench_is(setup, "operation", "sign");
    return rsa_prepare(&state->proof, setup);
}

static const char *run(struct state *state)
{
    const struct rsa_proof *proof = &state->proof;
    uint8_t signature[RSA_MAX_BYTES];
    bool is_right = state->signs
                        ? rsa_sign(&proof->key, proof->digest, signature) &&
                              bench_equal(signature, proof->signature, proof->key.public.nlen)
                        : rsa_verify(&proof->key.public, proof->digest, proof->signature);
    return is_right ? NULL : "the signature is wrong";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
