/* The one routine that an automatic partitioning left inside the enclave. */
#include "enclave_t.h"

/* The low half minus the high half, as a magnitude and a sign. */
static difference_t subtract_halves(const number_t *value)
{
    const uint64_t *low = value->words;
    const uint64_t *high = value->words + HALF;
    int top = HALF - 1;
    while (top > 0 && low[top] == high[top])
        top--;
    difference_t result = {.negative = low[top] < high[top]};
    const uint64_t *larger = result.negative ? high : low;
    const uint64_t *smaller = result.negative ? low : high;
    uint64_t borrow = 0;
    for (int i = 0; i < HALF; i++) {
        unsigned __int128 word = (unsigned __int128)larger[i] - smaller[i] - borrow;
        result.words[i] = (uint64_t)word;
        borrow = (uint64_t)(word >> 64) & 1;
    }
    return result;
}

difference_t ecall_subtract_halves(number_t value)
{
    return subtract_halves(&value);
}
