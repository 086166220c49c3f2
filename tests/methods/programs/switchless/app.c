#include <sgx_uswitchless.h>

#include "enclave_u.h"
#include "host.h"

int main(void)
{
    sgx_uswitchless_config_t workers = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &workers};
    char path[PATH_MAX];
    sgx_enclave_id_t enclave = 0;
    CHECK(sgx_create_enclave_ex(find_enclave(path), 1, NULL, NULL, &enclave, NULL,
                                SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features));
    for (int value = 0; value < 20;)
        CHECK(ecall_quick(enclave, &value, value));
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
