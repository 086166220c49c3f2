//! summary = "ECDSA signatures of a SHA-256 digest, on a NIST curve"
//! bearssl = true
//! parameters.operation = { choices = ["sign", "verify"] }
//! parameters.bits = { default = [256, 384], choices = [256, 384, 521] }
#include "curves.h"

struct state {
    const struct curve *curve;
    struct ec_key key;
    bool signs;
    uint8_t digest[br_sha256_SIZE];
    uint8_t signature[2 * BR_EC_KBUF_PRIV_MAX_SIZE];
};

static bool sign(const struct state *state, uint8_t *signature)
{
    return br_ecdsa_i31_sign_raw(EC, &br_sha256_vtable, state->digest, &state->key.secret,
                                 signature) == 2 * state->curve->size;
}

static bool verify(const struct state *state)
{
    return br_ecdsa_i31_vrfy_raw(EC, state->digest, sizeof state->digest, &state->key.public,
                                 state->signature, 2 * state->curve->size);
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    const char *error = ec_prepare(&state->curve, &state->key, setup);
    if (error)
        return error;
    state->signs = bench_is(setup, "operation", "sign");
    sha256("sample", 6, state->digest);
    bool is_right = sign(state, state->signature) &&
                    bench_starts_with(state->signature, state->curve->signature) && verify(state);
    return is_right ? NULL : "the known vector's signature is wrong";
}

static const char *run(struct state *state)
{
    uint8_t signature[sizeof state->signature];
    bool is_right = state->signs
                        ? sign(state, signature) &&
                              bench_equal(signature, state->signature, 2 * state->curve->size)
                        : verify(state);
    return is_right ? NULL : "the signature is wrong";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
