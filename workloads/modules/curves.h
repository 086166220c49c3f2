/* The NIST curves and fixed keys of the elliptic-curve modules. */
#ifndef BENCH_CURVES_H
#define BENCH_CURVES_H

#include "digest.h"

#define EC (&br_ec_all_m31)

/* The texts are how OpenSSL's results begin for the keys that ec_fixed_key() makes. */
struct curve {
    unsigned bits;
    int id;
    size_t size;
    const char *public_key;    /* of key 1 */
    const char *shared_secret; /* of keys 1 and 3 */
    const char *signature;     /* of "sample" by key 1, with SHA-256 and the nonce of RFC 6979 */
};

static const struct curve curves[] = {
    {256, BR_EC_secp256r1, 32, "047a593180860c4037c83c12749845c8ee",
     "d6cd8dacb5e09dbc8e491e1956ed87bc", "79ad00dc1107952c9abd783e83db9b9b"},
    {384, BR_EC_secp384r1, 48, "04e62a3a94e407b16bff82947b56a30380",
     "671fa5be12593456119900472ffe799c", "29c5338e9a9aec800b1a45f260db2e66"},
    {521, BR_EC_secp521r1, 66, "040126f7e6a6df7087c94b0c1b0b194a85",
     "005baaee559b1d80c249c97f8a3a4608", "002bc93a11976cd6fafe1b8914692dde"},
};

struct ec_key {
    br_ec_private_key secret;
    br_ec_public_key public;
    uint8_t secret_bytes[BR_EC_KBUF_PRIV_MAX_SIZE];
    uint8_t public_bytes[BR_EC_KBUF_PUB_MAX_SIZE];
};

static inline bool ec_fixed_key(struct ec_key *key, const struct curve *curve, size_t number)
{
    for (size_t i = 0; i < curve->size; i++)
        key->secret_bytes[i] = (uint8_t)(i * number);
    key->secret = (br_ec_private_key){curve->id, key->secret_bytes, curve->size};
    return br_ec_compute_pub(EC, &key->public, key->public_bytes, &key->secret);
}

/* Finds the curve and makes key 1. */
static inline const char *ec_prepare(const struct curve **curve, struct ec_key *key,
                                     const struct bench_setup *setup)
{
    uint64_t bits = bench_number(setup, "bits");
    *curve = &curves[(bits > curves[0].bits) + (bits > curves[1].bits)];
    bool is_right =
        ec_fixed_key(key, *curve, 1) && bench_starts_with(key->public_bytes, (*curve)->public_key);
    return is_right ? NULL : "the known vector's public key is wrong";
}

#endif
