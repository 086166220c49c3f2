//! summary = "RSA key generation, always from the same seed"
//! bearssl = true
//! parameters.bits = { default = [1024, 2048], choices = [1024, 2048, 3072, 4096] }
#include "rsa.h"

static const char *run(struct rsa_proof *proof)
{
    struct rsa_key key;
    bool is_right = rsa_generate(&key, proof->key.secret.n_bitlen) &&
                    bench_equal(key.public.n, proof->key.public.n, proof->key.public.nlen);
    return is_right ? NULL : "the same seed gave another key";
}

BENCH_MODULE(struct rsa_proof, rsa_prepare, run, bench_nothing)
