//! summary = "SHA-256 of a message"
//! bearssl = true
//! bytes = "size"
//! heap = "size"
//! parameters.size = { default = [16, 256, "4K", "64K"], least = 1, most = "1G" }
#include "digest.h"

struct state {
    uint8_t *message;
    size_t size;
    uint8_t expected[br_sha256_SIZE];
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    /* The two-block example of FIPS 180. */
    static const char known[] = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    sha256(known, sizeof known - 1, state->expected);
    if (!bench_starts_with(state->expected,
                           "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"))
        return "the known vector's digest is wrong";
    state->size = bench_number(setup, "size");
    state->message = malloc(state->size);
    if (!state->message)
        return BENCH_NO_MEMORY;
    bench_fill(state->message, state->size);
    sha256(state->message, state->size, state->expected);
    return NULL;
}

static const char *run(struct state *state)
{
    uint8_t digest[br_sha256_SIZE];
    sha256(state->message, state->size, digest);
    return bench_equal(digest, state->expected, sizeof digest) ? NULL : "the digest changed";
}

static const char *clean_up(struct state *state)
{
    free(state->message);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
