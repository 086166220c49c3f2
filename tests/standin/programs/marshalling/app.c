#include "../print.h"
#include "enclave_u.h"

int ocall_copies(const char *text, int *out, size_t n, int *in_out)
{
    print("ocall_out_on_arrival", out[0]);
    out[n - 1] = 5;
    ++*in_out;
    errno = EBADF;
    return (int)strlen(text);
}

void ocall_plain(void)
{
}

void ocall_report(const char *name, long value)
{
    print(name, value);
}

int main(void)
{
    sgx_enclave_id_t enclave = create_enclave();
    int result = 0;
    int values[] = {1, 2, 3};
    CHECK(ecall_in(enclave, &result, values, 3));
    print("in_sum", result);
    print("in_untouched", values[2]);
    CHECK(ecall_in(enclave, &result, NULL, 3));
    print("in_null", result);
    CHECK(ecall_in(enclave, &result, values, 0));
    print("in_empty", result);
    print("in_overflow", ecall_in(enclave, &result, values, SIZE_MAX / 2));
    static int large[2 << 20];
    print("in_larger_than_heap", ecall_in(enclave, &result, large, 2 << 20));

    char bytes[] = {1, 1, 1};
    CHECK(ecall_out(enclave, &result, bytes, 2));
    print("out_on_arrival", result);
    print("out_bytes", bytes[0] * 100 + bytes[1] * 10 + bytes[2]);

    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    struct point point = {10, 0};
    CHECK(ecall_in_out(enclave, NULL, grid, &point));
    print("in_out_array", grid[1][2]);
    print("in_out_struct", point.y);

    char text[] = "abc";
    size_t lengths = 0;
    CHECK(ecall_strings(enclave, &lengths, text, L"hello"));
    print("string_lengths", (long long)lengths);
    print("string_terminated", memcmp(text, "XXX", 4) == 0);

    CHECK(ecall_typedefs(enclave, &result, values, values, GREEN));
    print("typedefs", result);
    CHECK(ecall_user_check(enclave, &result, values));
    print("user_check_outside", result);
    print("user_check_written", values[0]);

    CHECK(ecall_make_ocalls(enclave, &result, values));
    print("plain_ocall", result);
    CHECK(ecall_use_library(enclave, NULL));
    return 0;
}
