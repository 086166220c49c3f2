/* What a module includes. BENCH_ENCLAVE is defined while it is being built into the enclave. */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "setup.h"

#define BENCH_NO_MEMORY "out of memory; is the module's `heap` large enough?"

struct bench_module {
    const char *source; /* its name, without folder and ending, is the module's */
    size_t state_size;
    const char *(*prepare)(void *state, const struct bench_setup *setup);
    const char *(*loop)(void *state, const int *stop, uint64_t *limit_then_count);
    const char *(*clean_up)(void *state);
};

/* Ends a module's source. The loop is compiled with it, to save an indirect call; the empty asm
 * keeps an operation's work from being reused by the next. The linker gathers the section, so there
 * is no list of modules to keep. */
#define BENCH_MODULE(state_type, prepare, run, clean_up)                                           \
    static const char *bench_prepare(void *memory, const struct bench_setup *setup)                \
    {                                                                                              \
        return prepare(memory, setup);                                                             \
    }                                                                                              \
    static const char *bench_loop(void *memory, const int *stop, uint64_t *limit_then_count)       \
    {                                                                                              \
        const char *error = NULL;                                                                  \
        uint64_t count = 0, limit = *limit_then_count;                                             \
        do {                                                                                       \
            __asm__ volatile("" : : "r"(memory) : "memory");                                       \
            error = run(memory);                                                                   \
        } while (!error && ++count < limit && !__atomic_load_n(stop, __ATOMIC_RELAXED));           \
        *limit_then_count = count;                                                                 \
        return error;                                                                              \
    }                                                                                              \
    static const char *bench_clean_up(void *memory)                                                \
    {                                                                                              \
        return clean_up(memory);                                                                   \
    }                                                                                              \
    static const struct bench_module bench_this = {__BASE_FILE__, sizeof(state_type),              \
                                                   bench_prepare, bench_loop, bench_clean_up};     \
    __attribute__((used, section("bench_modules"))) static const void *bench_entry = &bench_this;

/* A parameter's value. Asking for one that the module does not declare makes it fail. */
uint64_t bench_number(const struct bench_setup *setup, const char *name);
bool bench_is(const struct bench_setup *setup, const char *name, const char *word);

/* For a module that has nothing to release. */
static inline const char *bench_nothing(void *state)
{
    (void)state;
    return NULL;
}

/* Where a copy's target goes in the allocation that starts with its source. Some processors copy
 * twenty times slower between nearly equal offsets in a page, as two mallocs give. */
static inline size_t bench_copy_offset(size_t size)
{
    return (size | 4095) + 1 + 2048;
}

/* The same sequence on both sides. Not for keys that protect anything. */
static inline uint32_t bench_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32);
}

static inline void bench_fill(uint8_t *data, size_t size)
{
    uint64_t seed = size;
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)bench_random(&seed);
}

/* Unlike memcmp, this is the same code on both sides, so checking does not skew the ratio. */
static inline bool bench_equal(const void *left, const void *right, size_t size)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    const uint8_t *a = left, *b = right;
    uint64_t difference = 0;
    size_t i = 0;
    for (; i + sizeof(word) <= size; i += sizeof(word))
        difference |= *(const word *)(a + i) ^ *(const word *)(b + i);
    for (; i < size; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}

/* The byte that two lower-case hexadecimal digits stand for. */
static inline uint8_t bench_hex_byte(const char *hex)
{
    int high = hex[0] - (hex[0] > '9' ? 'a' - 10 : '0');
    int low = hex[1] - (hex[1] > '9' ? 'a' - 10 : '0');
    return (uint8_t)(high << 4 | low);
}

static inline bool bench_starts_with(const uint8_t *data, const char *hex)
{
    for (; *hex; hex += 2)
        if (*data++ != bench_hex_byte(hex))
            return false;
    return true;
}

#endif
