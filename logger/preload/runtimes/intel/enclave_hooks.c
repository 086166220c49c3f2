/* The hooks around the creation and destruction of enclaves. */
#include "base/next_symbol.h"
#include "enclave_range.h"
#include "record/enclaves.h"
#include "record/host_waits.h"
#include "sgx_abi.h"

static sgx_status_t end_creation(struct creation *creation, sgx_status_t status,
                                 const sgx_enclave_id_t *sgx_id)
{
    creation->facts.status = status;
    if (status == SGX_SUCCESS && sgx_id)
        creation->facts.sgx_id = *sgx_id;
    enclave_range_end_watch(&creation->facts);
    enclave_end_creation(creation);
    host_stretch_end();
    return status;
}

static const struct mapped_file no_buffer;

#define CREATE(function, path, buffer, sgx_id, ...)                                                \
    __typeof__(&(function)) create = NEXT(function);                                               \
    if (!create)                                                                                   \
        return SGX_ERROR_UNEXPECTED;                                                               \
    struct creation creation;                                                                      \
    enclave_begin_creation(&creation, path, buffer);                                               \
    enclave_range_watch();                                                                         \
    return end_creation(&creation, create(__VA_ARGS__), sgx_id)

EXPORTED sgx_status_t sgx_create_enclave(const char *path, int debug, void *token, int *updated,
                                         sgx_enclave_id_t *sgx_id, void *misc)
{
    CREATE(sgx_create_enclave, path, no_buffer, sgx_id, path, debug, token, updated, sgx_id, misc);
}

EXPORTED sgx_status_t sgx_create_encrypted_enclave(const char *path, int debug, void *token,
                                                   int *updated, sgx_enclave_id_t *sgx_id,
                                                   void *misc, uint8_t *sealed_key)
{
    CREATE(sgx_create_encrypted_enclave, path, no_buffer, sgx_id, path, debug, token, updated,
           sgx_id, misc, sealed_key);
}

EXPORTED sgx_status_t sgx_create_enclave_ex(const char *path, int debug, void *token, int *updated,
                                            sgx_enclave_id_t *sgx_id, void *misc, uint32_t features,
                                            const void **feature_settings)
{
    CREATE(sgx_create_enclave_ex, path, no_buffer, sgx_id, path, debug, token, updated, sgx_id,
           misc, features, feature_settings);
}

EXPORTED sgx_status_t sgx_create_enclave_from_buffer_ex(uint8_t *bytes, size_t size_bytes,
                                                        int debug, sgx_enclave_id_t *sgx_id,
                                                        void *misc, uint32_t features,
                                                        const void **feature_settings)
{
    struct mapped_file buffer = {bytes, size_bytes};
    CREATE(sgx_create_enclave_from_buffer_ex, NULL, buffer, sgx_id, bytes, size_bytes, debug,
           sgx_id, misc, features, feature_settings);
}

EXPORTED sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t sgx_id)
{
    __typeof__(&sgx_destroy_enclave) destroy = NEXT(sgx_destroy_enclave);
    if (!destroy)
        return SGX_ERROR_UNEXPECTED;
    host_stretch_end();
    uint64_t start_ns = enclave_begin_destruction(sgx_id);
    sgx_status_t status = destroy(sgx_id);
    if (status == SGX_SUCCESS)
        enclave_end_destruction(sgx_id, start_ns);
    host_stretch_end();
    return status;
}
