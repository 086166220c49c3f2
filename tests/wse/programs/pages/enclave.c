#include <stdint.h>
#include <stdlib.h>

#include "enclave_t.h"

#define PAGE_BYTES 4096
#define TABLE_PAGES 50

static volatile char *buffer;
static _Alignas(PAGE_BYTES) volatile char lookup_table[TABLE_PAGES][PAGE_BYTES];

/* The buffer shares no page with the allocator's own records. */
void ecall_allocate(size_t page_count)
{
    char *block = malloc((page_count + 3) * PAGE_BYTES);
    if (!block)
        abort();
    buffer = block + 2 * (size_t)PAGE_BYTES - (uintptr_t)block % PAGE_BYTES;
}

void ecall_touch(size_t first_page, size_t page_count, size_t stride)
{
    for (size_t i = 0; i < page_count; i++)
        buffer[(first_page + i * stride) * PAGE_BYTES] = 1;
}

void ecall_touch_until(int *is_over, size_t page_count)
{
    do {
        ecall_touch(0, page_count, 1);
        ecall_use_stack(3);
    } while (!*(volatile int *)is_over);
}

void ecall_touch_table(void)
{
    for (size_t page = 0; page < TABLE_PAGES; page++)
        lookup_table[page][0] = 1;
}

void ecall_use_stack(size_t page_count)
{
    volatile char *frame = __builtin_alloca(page_count * PAGE_BYTES);
    for (size_t page = 0; page < page_count; page++)
        frame[page * PAGE_BYTES] = 1;
}

void ecall_touch_after_ocall(size_t page_count)
{
    ocall_meet();
    ecall_touch(0, page_count, 1);
}

size_t ecall_code_address(void)
{
    return (size_t)ecall_touch;
}

size_t ecall_buffer_address(void)
{
    return (size_t)buffer;
}

#ifdef HAS_EXCEPTIONS
#include <sgx_trts_exception.h>

#define DIVISION_BYTES 2
#define HANDLER_PAGES 100

static int skip_division(sgx_exception_info_t *exception)
{
    ecall_touch(0, HANDLER_PAGES, 1);
    exception->cpu_context.rip += DIVISION_BYTES;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int ecall_survive_exception(void)
{
    sgx_register_exception_handler(1, skip_division);
    __asm__ volatile("div %%ecx" : : "c"(0) : "rax", "rdx", "memory");
    return buffer[0];
}
#else
int ecall_survive_exception(void)
{
    return 0;
}
#endif
