/* The key of the RSA modules. */
#ifndef BENCH_RSA_H
#define BENCH_RSA_H

#include "digest.h"

enum { RSA_MAX_BITS = 4096, RSA_MAX_BYTES = RSA_MAX_BITS / 8, RSA_EXPONENT = 65537 };

struct rsa_key {
    br_rsa_private_key secret;
    br_rsa_public_key public;
    uint8_t secret_bytes[BR_RSA_KBUF_PRIV_SIZE(RSA_MAX_BITS)];
    uint8_t public_bytes[BR_RSA_KBUF_PUB_SIZE(RSA_MAX_BITS)];
};

static inline bool rsa_generate(struct rsa_key *key, unsigned bits)
{
    br_hmac_drbg_context random;
    return br_rsa_i62_keygen(fixed_generator(&random), &key->secret, key->secret_bytes,
                             &key->public, key->public_bytes, bits, RSA_EXPONENT);
}

static inline bool rsa_sign(const struct rsa_key *key, const uint8_t *digest, uint8_t *signature)
{
    return br_rsa_i62_pkcs1_sign(BR_HASH_OID_SHA256, digest, br_sha256_SIZE, &key->secret,
                                 signature);
}

static inline bool rsa_verify(const br_rsa_public_key *key, const uint8_t *digest,
                              const uint8_t *signature)
{
    uint8_t found[br_sha256_SIZE];
    return br_rsa_i62_pkcs1_vrfy(signature, key->nlen, BR_HASH_OID_SHA256, sizeof found, key,
                                 found) &&
           bench_equal(found, digest, sizeof found);
}

/* A signature of "abc" that OpenSSL made. */
static inline bool rsa_verifies_known_vector(const uint8_t *digest)
{
    static const char modulus_hex[] =
        "f34b3c70089b974693bdb1d2e45490fdf0f87a6880460d69ff4e413a0b236da7f16b41ff5cc02d57ce0403"
        "e2949619e68763c7627189b4337608f2cbba977e793f2065c32eb0bc5b11d987f2373f1c13f534803ac554"
        "1e323edcbae9a9f1f8cf71bdc5d1f835b449184f7b6f393ec9cf68fcb1d28e5fe85b69bfc130d06ab985";
    static const char signature_hex[] =
        "4e8614c9ae3490b51efa0a781bddfc1a875e6362a6ab20a98920783d6ecc34a96616e1f47960e63e8c0b34"
        "47c54c02b8a2364ab099031056e855213b488dd6440575195fdeee67156f87f1bda7655bf236b1737c84ed"
        "8adac96f3323a2ecd093ac1e5bfd131ac05fc8a1afe2d64fec585bde642e9147d705243ce02e040758c8";
    uint8_t modulus[128], signature[128], exponent[] = {1, 0, 1};
    for (size_t i = 0; i < sizeof modulus; i++) {
        modulus[i] = bench_hex_byte(modulus_hex + 2 * i);
        signature[i] = bench_hex_byte(signature_hex + 2 * i);
    }
    br_rsa_public_key key = {modulus, sizeof modulus, exponent, sizeof exponent};
    return rsa_verify(&key, digest, signature);
}

/* A key, with a digest and its signature to show that the key works. */
struct rsa_proof {
    struct rsa_key key;
    uint8_t digest[br_sha256_SIZE];
    uint8_t signature[RSA_MAX_BYTES];
};

static inline const char *rsa_prepare(struct rsa_proof *proof, const struct bench_setup *setup)
{
    sha256("abc", 3, proof->digest);
    if (!rsa_verifies_known_vector(proof->digest))
        return "the known vector's signature is refused";
    bool works = rsa_generate(&proof->key, (unsigned)bench_number(setup, "bits")) &&
                 rsa_sign(&proof->key, proof->digest, proof->signature) &&
                 rsa_verify(&proof->key.public, proof->digest, proof->signature);
    return works ? NULL : "the generated key does not work";
}

#endif
