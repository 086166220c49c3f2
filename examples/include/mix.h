/* SplitMix64, for test data and in place of a cipher or a hash. It is not cryptography. */
#ifndef EXAMPLES_MIX_H
#define EXAMPLES_MIX_H

#include <stdint.h>

static inline uint64_t mix(uint64_t value)
{
    value += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

#endif
