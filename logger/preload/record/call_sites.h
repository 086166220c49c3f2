/* Finds where the program makes an ecall, without unwinding the stack each time.
 *
 * The hook returns into the generated wrapper, whose frame has a fixed size. So one real unwind
 * per wrapper shows where its own return address lies, and later calls just read that word. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

#define CALL_SITE_BUCKET_BITS 12

struct call_site {
    struct call_site *next;
    uintptr_t key; /* its address; for a wrapper's caller, see `call_site_key` */
    int ecall_index;
    uint32_t entry;         /* in the catalog; 0 if it could not be written */
    size_t caller_distance; /* for a wrapper: in words, from its return address to its caller's */
};

extern INTERNAL struct call_site *_Atomic call_site_buckets[1 << CALL_SITE_BUCKET_BITS];

static inline struct call_site *_Atomic *call_site_bucket(uintptr_t key)
{
    return &call_site_buckets[key * 0x9e3779b97f4a7c15 >> (64 - CALL_SITE_BUCKET_BITS)];
}

static inline const struct call_site *call_site_find(uintptr_t key, int ecall_index)
{
    const struct call_site *site = *call_site_bucket(key);
    while (USUALLY(site) && (RARELY(site->key != key) || RARELY(site->ecall_index != ecall_index)))
        site = site->next;
    return site;
}

/* The word lies in another function's frame, which a sanitizer may have marked. */
static inline __attribute__((no_sanitize("address"))) uintptr_t stack_word(const uintptr_t *slot)
{
    return *slot;
}

/* Link-time optimisation can inline a wrapper at many places that have one caller. */
static inline uintptr_t call_site_key(uintptr_t address, uintptr_t in_wrapper)
{
    return address ^ in_wrapper << 32;
}

uint32_t call_site_learn(const uintptr_t *return_slot, int ecall_index);

/* `return_slot` is where the hook's return address lies. Returns a catalog entry, or 0. */
static inline uint32_t call_site_of_ecall(const uintptr_t *return_slot, int ecall_index)
{
    const struct call_site *site = call_site_find(stack_word(return_slot), ecall_index);
    if (site && site->caller_distance)
        site = call_site_find(
            call_site_key(stack_word(return_slot + site->caller_distance), site->key), ecall_index);
    return USUALLY(site != NULL) ? site->entry : call_site_learn(return_slot, ecall_index);
}

uint32_t call_site_of_routine(uintptr_t routine);

/* Call it once a library was unloaded: another may now lie where a known site did. */
void call_sites_forget(void);
