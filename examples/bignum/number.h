#ifndef BIGNUM_NUMBER_H
#define BIGNUM_NUMBER_H

#include <stdint.h>

enum { HALF = 4, WORDS = 2 * HALF };

/* Least significant word first. */
typedef struct {
    uint64_t words[WORDS];
} number_t;

typedef struct {
    uint64_t words[HALF];
    int negative;
} difference_t;

#endif
