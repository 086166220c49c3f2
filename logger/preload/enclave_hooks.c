/* The hooks around the creation and destruction of enclaves. */
#include "call_names.h"
#include "call_sites.h"
#include "counters.h"
#include "enclave_range.h"
#include "enclaves.h"
#include "image_copy.h"
#include "next_symbol.h"
#include "process.h"
#include "text.h"
#include "threads.h"

#include <errno.h>
#include <stdlib.h>

struct creation {
    bool is_recorded;
    uint32_t counted_as; /* in metrics-only mode */
    struct enclave_entry facts;
    char path[PATH_MAX];
};

/* The image is given by `path`, or else by `buffer`. */
static void begin_creation(struct creation *creation, const char *path, struct mapped_file buffer)
{
    *creation = (struct creation){.is_recorded = process_start()};
    if (!creation->is_recorded)
        return;
    if (is_metrics_only) {
        int program_errno = errno;
        bool is_found = path && realpath(path, creation->path);
        errno = program_errno;
        creation->counted_as = call_names_add_enclave(is_found ? creation->path : path, buffer);
        return;
    }
    process_announce();
    call_sites_forget_if_unloaded();
    int program_errno = errno;
    if (path && realpath(path, creation->path))
        image_copy_file(creation->path, creation->facts.image_name);
    else if (path)
        text_append(creation->path, sizeof creation->path, path);
    else if (buffer.bytes)
        image_copy_buffer(buffer, creation->facts.image_name);
    errno = program_errno;
    enclave_range_watch();
    creation->facts.create_start_ns = monotonic_ns();
}

static sgx_status_t end_creation(struct creation *creation, sgx_status_t status,
                                 const sgx_enclave_id_t *sgx_id)
{
    if (is_metrics_only && status == SGX_SUCCESS && sgx_id)
        enclave_add(*sgx_id, creation->counted_as);
    if (!creation->is_recorded || is_metrics_only)
        return status;
    struct enclave_entry *facts = &creation->facts;
    facts->create_duration_ns = monotonic_ns() - facts->create_start_ns;
    facts->status = status;
    struct enclave_range range = enclave_range_seen();
    if (status == SGX_SUCCESS && sgx_id) {
        facts->sgx_id = *sgx_id;
        facts->base_address = range.base_address;
        facts->size_bytes = range.size_bytes;
    }
    enclave_add_created(facts, creation->path);
    return status;
}

#define CREATE(function, path, buffer, sgx_id, ...)                                                \
    __typeof__(&(function)) create = NEXT(function);                                               \
    if (!create)                                                                                   \
        return SGX_ERROR_UNEXPECTED;                                                               \
    struct creation creation;                                                                      \
    begin_creation(&creation, path, buffer);                                                       \
    return end_creation(&creation, create(__VA_ARGS__), sgx_id)

static const struct mapped_file no_buffer;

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
    uint64_t start_ns = monotonic_ns();
    sgx_status_t status = destroy(sgx_id);
    uint64_t duration_ns = monotonic_ns() - start_ns;
    struct enclave *enclave = enclave_find(sgx_id);
    if (enclave && status == SGX_SUCCESS) {
        uint64_t duration_units = duration_ns / DESTROY_UNIT_NS;
        thread_record_alone(record_of(RECORD_ENCLAVE_DESTROYED, start_ns, enclave->entry,
                                      (uint32_t)duration_units));
        enclave_remove(enclave);
    }
    return status;
}
