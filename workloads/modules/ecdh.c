//! summary = "One party's half of ECDH on a NIST curve"
//! bearssl = true
//! parameters.bits = { choices = [256, 384, 521] }
#include "curves.h"

struct state {
    const struct curve *curve;
    struct ec_key own, peer;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    const char *error = ec_prepare(&state->curve, &state->own, setup);
    return error || ec_fixed_key(&state->peer, state->curve, 3) ? error : "the peer has no key";
}

static const char *run(struct state *state)
{
    uint8_t point[BR_EC_KBUF_PUB_MAX_SIZE];
    memcpy(point, state->peer.public_bytes, sizeof point);
    /* The secret is the x coordinate, which follows the point's format byte. */
    bool is_right = EC->mul(point, state->peer.public.qlen, state->own.secret.x,
                            state->own.secret.xlen, state->curve->id) &&
                    bench_starts_with(point + 1, state->curve->shared_secret);
    return is_right ? NULL : "the shared secret is not the known one";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
