#include <errno.h>
#include <sgx_trts.h>

#include "enclave_t.h"

/* Returns -1 for NULL and -2 if the buffer was not copied in. */
int ecall_in(int *values, size_t n)
{
    if (!values || !sgx_is_within_enclave(values, n * sizeof *values))
        return values ? -2 : -1;
    int sum = 0;
    for (size_t i = 0; i < n; i++) {
        sum += values[i];
        values[i] = 0;
    }
    return sum;
}

int ecall_out(void *memory, size_t bytes)
{
    int first = *(unsigned char *)memory;
    memset(memory, 7, bytes);
    return first;
}

int ecall_in_out(int grid[2][3], struct point *point)
{
    grid[1][2] += point->x;
    point->y = grid[0][1];
    return 0;
}

size_t ecall_strings(char *text, const wchar_t *wide)
{
    size_t length = strlen(text);
    memset(text, 'X', length + 1);
    return 10 * length + wcslen(wide);
}

int ecall_typedefs(int_pointer_t pair, triple_t triple, enum colour colour)
{
    return pair[1] + triple[2] + (int)colour;
}

int ecall_user_check(int *value)
{
    *value = 9;
    return sgx_is_outside_enclave(value, sizeof *value);
}

void ecall_private(void)
{
}

int ecall_make_ocalls(int *host_memory)
{
    int out[2] = {1, 1};
    int in_out = 20;
    int result = 0;
    ocall_copies(&result, "four", out, 2, &in_out);
    ocall_report("ocall_errno", errno);
    ocall_report("ocall_result", result);
    ocall_report("ocall_out", out[1]);
    ocall_report("ocall_in_out", in_out);
    ocall_report("ocall_with_host_buffer", ocall_copies(NULL, "", out, 2, host_memory));
    return ocall_plain();
}

/* Volatile, so that the compiler calls the library instead of working out the answers. */
static char *volatile text = "enclave";
static void *volatile blocks[3];

int ecall_use_library(void)
{
    enum { MEBIBYTE = 1 << 20 };
    for (int i = 0; i < 3; i++)
        blocks[i] = malloc(MEBIBYTE);
    void *volatile excess = malloc(2 * MEBIBYTE);
    ocall_report("heap_exhausted", blocks[2] && !excess);
    free(excess);
    free(blocks[0]);
    free(blocks[2]);
    free(blocks[1]);
    blocks[0] = malloc(7 * MEBIBYTE / 2);
    ocall_report("heap_rejoined", blocks[0] != NULL);
    free(blocks[0]);

    char *copy = calloc(16, 1);
    strncpy(copy, text, 15);
    copy = realloc(copy, 4096);
    memmove(copy + 2, copy, strlen(text) + 1);
    ocall_report("strcmp_equal", strcmp(copy, "enenclave"));
    ocall_report("strcmp_prefix_is_less", strcmp(text, "enclaves") < 0);
    ocall_report("strncmp_equal", strncmp(text, "encore", 3));
    ocall_report("strchr", strchr(text, 'v') - text);
    free(copy);
    return 0;
}
