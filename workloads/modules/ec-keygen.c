//! summary = "Key generation on a NIST curve, always from the same seed"
//! bearssl = true
//! parameters.bits = { choices = [256, 384, 521] }
#include "curves.h"

struct state {
    const struct curve *curve;
    br_hmac_drbg_context random;
    struct ec_key first;
};

static bool generate(const struct state *state, struct ec_key *key)
{
    br_hmac_drbg_context random = state->random;
    return br_ec_keygen(&random.vtable, EC, &key->secret, key->secret_bytes, state->curve->id) &&
           br_ec_compute_pub(EC, &key->public, key->public_bytes, &key->secret);
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    fixed_generator(&state->random);
    const char *error = ec_prepare(&state->curve, &state->first, setup);
    return error || generate(state, &state->first) ? error : "no key was generated";
}

static const char *run(struct state *state)
{
    struct ec_key key;
    bool is_right = generate(state, &key) &&
                    bench_equal(key.public.q, state->first.public.q, state->first.public.qlen);
    return is_right ? NULL : "the same seed gave another key";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
