/* Callers whose shares are known. Each uses its callee's result, so that none is a tail call. */
#include "enclave_t.h"

#define SEPARATE __attribute__((noinline, noclone))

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

SEPARATE static uint64_t light(uint64_t state)
{
    return leaf(state, 1000) + 1;
}

SEPARATE static uint64_t medium(uint64_t state)
{
    return leaf(state, 3000) + 2;
}

SEPARATE static uint64_t heavy(uint64_t state)
{
    return leaf(state, 6000) + 3;
}

uint64_t ecall_compute(uint64_t state)
{
    /* Rounds of uneven length keep the program from falling into step with the samples. */
    for (uint64_t rounds = 4 + (state >> 20) % 8; rounds; rounds--)
        state = heavy(medium(light(state)));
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
