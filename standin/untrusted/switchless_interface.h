/* How the switchless library, which is linked into the application, plugs into the runtime. */
#ifndef STANDIN_UNTRUSTED_SWITCHLESS_INTERFACE_H
#define STANDIN_UNTRUSTED_SWITCHLESS_INTERFACE_H

#include "sgx_eid.h"
#include "sgx_error.h"

struct switchless_interface {
    sgx_status_t (*init)(sgx_enclave_id_t id, const void *config, void **handle);
    sgx_status_t (*ecall)(void *handle, unsigned index, void *ms, int *need_fallback);
    sgx_status_t (*destroy)(void *handle);
    void (*ocall_fallback)(void *handle);
    sgx_status_t (*on_first_ecall)(void *handle, sgx_enclave_id_t id, const void *ocall_table);
};

void sgx_set_switchless_itf(const struct switchless_interface *functions);

#endif
