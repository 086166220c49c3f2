/* Comparisons of unsigned amounts. */
#pragma once

#include <stdint.h>

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The difference, or 0 where that would be negative. */
static inline uint64_t excess(uint64_t amount, uint64_t other)
{
    return amount > other ? amount - other : 0;
}
