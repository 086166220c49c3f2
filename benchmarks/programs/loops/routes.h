/* The ways into an enclave, for programs that are built with -Dsgx_ecall=switched_ecall. */
#ifndef LOOPS_ROUTES_H
#define LOOPS_ROUTES_H

#include "host.h"

typedef sgx_status_t (*ecall_function)(sgx_enclave_id_t, int, const void *, void *);

static inline ecall_function runtime_ecall(void)
{
    Dl_info runtime;
    if (!dladdr(dlsym(RTLD_DEFAULT, "sgx_oc_cpuidex"), &runtime))
        exit(EXIT_FAILURE);
    return (ecall_function)dlsym(dlopen(runtime.dli_fname, RTLD_LAZY), "sgx_ecall");
}

static inline ecall_function logger_ecall(void)
{
    return (ecall_function)dlsym(RTLD_DEFAULT, "sgx_ecall");
}

#endif
