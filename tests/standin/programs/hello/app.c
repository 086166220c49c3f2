#include "enclave_u.h"
#include "host.h"

void ocall_print(const char *text)
{
    puts(text);
}

int main(void)
{
    sgx_enclave_id_t enclave = create_enclave();
    int doubled = 0;
    CHECK(ecall_double(enclave, &doubled, 21));
    printf("%d\n", doubled);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
