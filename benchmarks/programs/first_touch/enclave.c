#include <stdlib.h>

#include "enclave_t.h"

#define PAGE_BYTES 4096

void ecall_touch(size_t page_count, size_t stride)
{
    static volatile char *buffer;
    if (!buffer)
        buffer = malloc(page_count * stride * PAGE_BYTES);
    if (!buffer)
        abort();
    for (size_t i = 0; i < page_count; i++)
        buffer[i * stride * PAGE_BYTES] = 1;
}
