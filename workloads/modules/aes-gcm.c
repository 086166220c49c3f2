//! summary = "AES-GCM on a buffer, with AES-NI where the processor has it"
//! bearssl = true
//! bytes = "size"
//! heap = "2 * size"
//! parameters.operation = { choices = ["encrypt", "decrypt"] }
//! parameters.bits = { default = [128], choices = [128, 256] }
//! parameters.size = { default = [16, "1K", "64K"], least = 1, most = "1G" }
#include "digest.h"

enum { TAG_BYTES = 16, NONCE_BYTES = 12 };

struct state {
    br_aes_gen_ctr_keys keys;
    br_gcm_context gcm;
    uint8_t *input, *output;
    size_t size;
    bool encrypts;
    uint8_t tag[TAG_BYTES];
};

static const uint8_t zeros[32];

/* BearSSL works in place. */
static void transform(struct state *state, bool encrypts, uint8_t *data, size_t size, uint8_t *tag)
{
    br_gcm_reset(&state->gcm, zeros, NONCE_BYTES);
    br_gcm_flip(&state->gcm);
    br_gcm_run(&state->gcm, encrypts, data, size);
    br_gcm_get_tag(&state->gcm, tag);
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    size_t bits = bench_number(setup, "bits");
    const br_block_ctr_class *aes =
        setup->has_aes_ni ? &br_aes_x86ni_ctr_vtable : &br_aes_ct64_ctr_vtable;
    aes->init(&state->keys.vtable, zeros, bits / 8);
    br_gcm_init(&state->gcm, &state->keys.vtable,
                setup->has_aes_ni ? br_ghash_pclmul : br_ghash_ctmul64);

    /* A block of zeros under a key and nonce of zeros, then its tag, as OpenSSL gives them. */
    uint8_t known[16 + TAG_BYTES] = {0};
    transform(state, true, known, 16, known + 16);
    const char *expected = bits == 128
                               ? "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"
                               : "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919";
    if (!bench_starts_with(known, expected))
        return "the known vector's ciphertext or tag is wrong";

    state->size = bench_number(setup, "size");
    state->encrypts = bench_is(setup, "operation", "encrypt");
    state->input = malloc(bench_copy_offset(state->size) + state->size);
    if (!state->input)
        return BENCH_NO_MEMORY;
    state->output = state->input + bench_copy_offset(state->size);
    bench_fill(state->input, state->size);
    transform(state, true, state->input, state->size, state->tag);
    if (state->encrypts)
        bench_fill(state->input, state->size);
    return NULL;
}

static const char *run(struct state *state)
{
    uint8_t tag[TAG_BYTES];
    memcpy(state->output, state->input, state->size);
    transform(state, state->encrypts, state->output, state->size, tag);
    return bench_equal(tag, state->tag, sizeof tag) ? NULL : "the tag is wrong";
}

/* A tag covers only the ciphertext, so the last output is compared with the plaintext too. */
static const char *clean_up(struct state *state)
{
    if (state->encrypts)
        transform(state, false, state->output, state->size, state->tag);
    bench_fill(state->input, state->size);
    bool is_right = bench_equal(state->output, state->input, state->size);
    free(state->input);
    return is_right ? NULL : "decryption does not give the plaintext";
}

BENCH_MODULE(struct state, prepare, run, clean_up)
