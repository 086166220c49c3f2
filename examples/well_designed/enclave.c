/* A segmented sieve of Eratosthenes: one ecall does a great deal of work. */
#include <string.h>

#include "enclave_t.h"

/* The first segment holds a factor of every composite 32-bit number. */
enum { SEGMENT = 1 << 16 };

/* Marks the composites among the SEGMENT numbers from `start`. `small` is the first segment. */
static void sieve(char *composite, uint64_t start, const char *small)
{
    memset(composite, 0, SEGMENT);
    for (uint64_t prime = 2; prime < SEGMENT && prime * prime < start + SEGMENT; prime++) {
        if (small[prime])
            continue;
        uint64_t multiple =
            start > prime * prime ? (start + prime - 1) / prime * prime : prime * prime;
        for (uint64_t offset = multiple - start; offset < SEGMENT; offset += prime)
            composite[offset] = 1;
    }
}

uint32_t ecall_count_primes(uint32_t first, uint32_t below)
{
    char small[SEGMENT] = {0};
    char composite[SEGMENT];
    sieve(small, 0, small);
    uint32_t count = 0;
    for (uint64_t start = first < 2 ? 2 : first; start < below; start += SEGMENT) {
        sieve(composite, start, small);
        for (uint64_t offset = 0; offset < SEGMENT && start + offset < below; offset++)
            count += !composite[offset];
    }
    return count;
}
