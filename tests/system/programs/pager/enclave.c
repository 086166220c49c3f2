#include "enclave_t.h"

#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

/* Counts the walks in each page of one heap block, and returns the sum of the counts. */
unsigned ecall_walk(unsigned page_count)
{
    static unsigned char *block;
    if (!block)
        block = calloc(page_count, PAGE_BYTES);
    unsigned sum = 0;
    for (size_t page = 0; page < page_count; page++)
        sum += ++block[page * PAGE_BYTES];
    return sum;
}
