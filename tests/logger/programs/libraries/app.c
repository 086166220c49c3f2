/* app COUNT: loads ./0.so, ./1.so and so on, and makes an ecall from each. Then it does so again.
 */
#include "enclave_u.h"
#include "host.h"

typedef int (*library_function)(sgx_status_t (*)(sgx_enclave_id_t), sgx_enclave_id_t);

static void call_from_each(unsigned count, const char *name, sgx_enclave_id_t enclave)
{
    for (unsigned i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%u.so", i);
        void *library = dlopen(path, RTLD_NOW);
        if (!library || ((library_function)dlsym(library, name))(ecall_empty, enclave))
            exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    unsigned count = size_argument(argc, argv, "libraries", 1);
    sgx_enclave_id_t enclave = create_enclave();
    call_from_each(count, "call_early", enclave);
    call_from_each(count, "call_late", enclave);
    return 0;
}
