/* The four create functions, which never call one another, and destroy. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave.h"

enum { ATTRIBUTE_DEBUG = 2 };

struct request {
    int debug;
    sgx_enclave_id_t *id;
    sgx_misc_attribute_t *attributes;
    uint32_t features;
    const void **feature_settings;
};

struct switchless_interface switchless_interface;

EXPORT void sgx_set_switchless_itf(const struct switchless_interface *functions)
{
    switchless_interface = *functions;
}

static sgx_status_t check_request(const struct request *request)
{
    if ((request->debug != 0 && request->debug != 1) || !request->id ||
        request->features >= SGX_CREATE_ENCLAVE_EX_KSS << 1)
        return SGX_ERROR_INVALID_PARAMETER;
    for (unsigned bit = 0; bit < MAX_EX_FEATURES_COUNT; bit++) {
        bool has_setting = request->feature_settings && request->feature_settings[bit];
        if (has_setting != (request->features >> bit & 1))
            return SGX_ERROR_INVALID_PARAMETER;
    }
    if (request->features & SGX_CREATE_ENCLAVE_EX_PCL)
        return SGX_ERROR_PCL_NOT_ENCRYPTED;
    if (request->features & SGX_CREATE_ENCLAVE_EX_KSS)
        return SGX_ERROR_FEATURE_NOT_SUPPORTED;
    return SGX_SUCCESS;
}

static sgx_status_t start_switchless(struct enclave *enclave, const void *config)
{
    if (!switchless_interface.init)
        return SGX_ERROR_UNEXPECTED;
    void *handle = NULL;
    sgx_status_t status = switchless_interface.init(enclave->id, config, &handle);
    enclave->switchless = handle;
    return status;
}

static sgx_status_t create_from_buffer(const uint8_t *buffer, size_t size, struct request request)
{
    struct image image;
    sgx_status_t status = buffer ? check_request(&request) : SGX_ERROR_INVALID_PARAMETER;
    if (status == SGX_SUCCESS)
        status = image_load(buffer, size, &image);
    if (status != SGX_SUCCESS)
        return status;
    struct enclave *enclave =
        calloc(1, sizeof *enclave + image.layout.slot_count * sizeof(struct slot));
    if (!enclave) {
        image_unload(&image);
        return SGX_ERROR_OUT_OF_MEMORY;
    }
    enclave->image = image;
    pthread_rwlock_init(&enclave->inside, NULL);
    registry_add(enclave);
    if (request.features & SGX_CREATE_ENCLAVE_EX_SWITCHLESS)
        status = start_switchless(
            enclave, request.feature_settings[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX]);
    if (status != SGX_SUCCESS) {
        sgx_destroy_enclave(enclave->id);
        return status;
    }
    *request.id = enclave->id;
    if (request.attributes) {
        *request.attributes = (sgx_misc_attribute_t){.secs_attr = image.attributes};
        request.attributes->secs_attr.flags |= request.debug ? ATTRIBUTE_DEBUG : 0;
    }
    return SGX_SUCCESS;
}

/* Launch tokens are obsolete, so none is ever updated. */
static sgx_status_t create_from_file(const char *path, sgx_launch_token_t *token,
                                     int *token_updated, struct request request)
{
    (void)token;
    (void)token_updated;
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return SGX_ERROR_ENCLAVE_FILE_ACCESS;
    struct stat file;
    void *buffer = MAP_FAILED;
    if (fstat(descriptor, &file) == 0)
        buffer = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (buffer == MAP_FAILED)
        return SGX_ERROR_OUT_OF_MEMORY;
    sgx_status_t status = create_from_buffer(buffer, (size_t)file.st_size, request);
    munmap(buffer, (size_t)file.st_size);
    return status;
}

EXPORT sgx_status_t sgx_create_enclave(const char *file, int debug, sgx_launch_token_t *token,
                                       int *token_updated, sgx_enclave_id_t *id,
                                       sgx_misc_attribute_t *attributes)
{
    return create_from_file(file, token, token_updated,
                            (struct request){debug, id, attributes, 0, NULL});
}

EXPORT sgx_status_t sgx_create_enclave_ex(const char *file, int debug, sgx_launch_token_t *token,
                                          int *token_updated, sgx_enclave_id_t *id,
                                          sgx_misc_attribute_t *attributes, uint32_t features,
                                          const void *feature_settings[MAX_EX_FEATURES_COUNT])
{
    return create_from_file(file, token, token_updated,
                            (struct request){debug, id, attributes, features, feature_settings});
}

EXPORT sgx_status_t sgx_create_encrypted_enclave(const char *file, int debug,
                                                 sgx_launch_token_t *token, int *token_updated,
                                                 sgx_enclave_id_t *id,
                                                 sgx_misc_attribute_t *attributes,
                                                 uint8_t *sealed_key)
{
    const void *settings[MAX_EX_FEATURES_COUNT] = {[SGX_CREATE_ENCLAVE_EX_PCL_BIT_IDX] =
                                                       sealed_key};
    return create_from_file(
        file, token, token_updated,
        (struct request){debug, id, attributes, SGX_CREATE_ENCLAVE_EX_PCL, settings});
}

EXPORT sgx_status_t sgx_create_enclave_from_buffer_ex(
    uint8_t *buffer, size_t size, int debug, sgx_enclave_id_t *id, sgx_misc_attribute_t *attributes,
    uint32_t features, const void *feature_settings[MAX_EX_FEATURES_COUNT])
{
    return create_from_buffer(buffer, size,
                              (struct request){debug, id, attributes, features, feature_settings});
}

/* Waits for the threads inside. Those in an ocall, or asleep, get "enclave lost" on their return.
 */
EXPORT sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t id)
{
    struct enclave *enclave = enclave_by_id(id);
    if (!enclave)
        return SGX_ERROR_INVALID_ENCLAVE_ID;
    /* A forked child has neither the workers nor the threads that were inside. */
    if (enclave_is_inherited(enclave)) {
        enclave->switchless = NULL;
        pthread_rwlock_init(&enclave->inside, NULL);
    }
    void *switchless = atomic_exchange(&enclave->switchless, NULL);
    if (switchless)
        switchless_interface.destroy(switchless);

    pthread_rwlock_wrlock(&enclave->inside);
    bool was_alive = !enclave->destroyed;
    if (was_alive) {
        enclave->destroyed = true;
        registry_remove(enclave);
        image_unload(&enclave->image);
        for (size_t i = 0; i < enclave->image.layout.slot_count; i++)
            slot_wake(&enclave->slots[i]);
    }
    pthread_rwlock_unlock(&enclave->inside);
    enclave_release(enclave);
    return was_alive ? SGX_SUCCESS : SGX_ERROR_INVALID_ENCLAVE_ID;
}
