/* The profiled functions, for an enclave and for an ordinary process alike. */
#ifndef BENCHMARK_WORK_H
#define BENCHMARK_WORK_H

#include <stdint.h>

#define APART __attribute__((noinline))

/* One chain of multiplications, so that its time is in proportion to its length. */
static APART __attribute__((no_instrument_function)) uint64_t spin(uint64_t value, uint64_t steps)
{
    for (uint64_t i = 0; i < steps; i++)
        __asm__ volatile("imul %0, %0" : "+r"(value));
    return value;
}

static APART uint64_t ten(uint64_t value, uint64_t steps)
{
    return spin(value, steps);
}

static APART uint64_t thirty(uint64_t value, uint64_t steps)
{
    return spin(value, 3 * steps);
}

static APART uint64_t sixty(uint64_t value, uint64_t steps)
{
    return spin(value, 6 * steps);
}

static APART uint64_t tiny(uint64_t value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

/* With no steps, each round is one call of an empty function. */
static uint64_t work(uint64_t rounds, uint64_t steps)
{
    uint64_t value = 3;
    for (uint64_t i = 0; i < rounds; i++)
        value = steps ? sixty(thirty(ten(value, steps), steps), steps) : tiny(value);
    return value;
}

#endif
