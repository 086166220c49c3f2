/* What the modules on BearSSL share. They name each implementation, as its choosers run CPUID. */
#ifndef BENCH_DIGEST_H
#define BENCH_DIGEST_H

#include <bearssl.h>

#include "bench.h"

static inline void sha256(const void *message, size_t size, uint8_t digest[br_sha256_SIZE])
{
    br_sha256_context context;
    br_sha256_init(&context);
    br_sha256_update(&context, message, size);
    br_sha256_out(&context, digest);
}

/* Always the same numbers, so that both sides do the same work. */
static inline const br_prng_class **fixed_generator(br_hmac_drbg_context *context)
{
    static const char seed[] = "sgxperf bench";
    br_hmac_drbg_init(context, &br_sha256_vtable, seed, sizeof seed - 1);
    return &context->vtable;
}

#endif
