/* Callers whose shares are known. Each uses its callee's result, so that none is a tail call. */
#include "enclave_t.h"

#define SEPARATE __attribute__((noinline))

#define MIX(value) (((value) ^ (value) >> 29) * 6364136223846793005U + 1)

static inline uint64_t stir(uint64_t state)
{
    return MIX(MIX(MIX(MIX(MIX(MIX(state)))))); /* the hot line */
}

SEPARATE static uint64_t leaf(uint64_t state, int steps)
{
    for (int step = 0; step < steps; step++)
        state = stir(state);
    return state;
}

SEPARATE static uint64_t light(uint64_t state, int unit)
{
    return leaf(state, unit) + 1;
}

SEPARATE static uint64_t medium(uint64_t state, int unit)
{
    return leaf(state, 3 * unit) + 2;
}

SEPARATE static uint64_t heavy(uint64_t state, int unit)
{
    return leaf(state, 6 * unit) + 3;
}

uint64_t ecall_compute(uint64_t state)
{
    /* On a busy machine a thread resumes in step with the kernel's tick. Rounds of one length would
     * then be sampled at the same point again and again. */
    for (int round = 0; round < 8; round++) {
        int unit = 200 + (int)((state >> 20) % 1600);
        state = heavy(medium(light(state, unit), unit), unit);
    }
    return state;
}

SEPARATE static int notify(int value)
{
    return ocall_note(value) == SGX_SUCCESS; /* the origin */
}

SEPARATE static int often(int value)
{
    return notify(value) + 1;
}

SEPARATE static int seldom(int value)
{
    return notify(value) + 2;
}

void ecall_notify(int rounds)
{
    for (int round = 0, value = 0; round < rounds; round++)
        value = round % 4 ? often(value) : seldom(value);
}
