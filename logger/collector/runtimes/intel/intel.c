/* Intel's SGX SDK: the names of its libraries, of its generated code and of its own calls. */
#include "base/memory.h"
#include "runtimes/intel/ecall_table.h"
#include "runtimes/intel/layout.h"
#include "runtimes/intel/metadata.h"

#include <string.h>

#define LONGEST_VERSION 32

static const struct {
    const char *file_prefix;
    const char *runtime;
    const char *mode;
} libraries[] = {
    {"libsgx_urts.so", "intel", "hardware"},
    {"libsgx_urts_sim.so", "intel", "simulation"},
    {"libsgx_urts_standin.so", "stand-in", "stand-in"},
};

/* Intel's libraries carry their version as text, after a marker. */
static char *version_in(const struct symbols *file, const char *marker)
{
    const char *found =
        file ? memmem(file->file_bytes, file->file_size_bytes, marker, strlen(marker)) : NULL;
    if (!found)
        return NULL;
    const char *version = found + strlen(marker);
    size_t left_bytes = (size_t)((const char *)file->file_bytes + file->file_size_bytes - version);
    return checked(strndup(version, left_bytes < LONGEST_VERSION ? left_bytes : LONGEST_VERSION));
}

static struct library_facts describe_library(const char *file_name, const struct symbols *library)
{
    char *version = version_in(library, "SGX_URTS_VERSION_");
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strncmp(file_name, libraries[i].file_prefix, strlen(libraries[i].file_prefix)) == 0)
            return (struct library_facts){libraries[i].runtime, libraries[i].mode, version};
    return (struct library_facts){file_name, NULL, version};
}

static struct image_facts describe_image(const struct symbols *image)
{
    struct enclave_metadata metadata = enclave_metadata_read(image);
    struct image_facts facts = {.tcs_count = metadata.tcs_count,
                                .tcs_max = metadata.tcs_max,
                                .sdk_version = version_in(image, "SGX_TSTDC_VERSION_")};
    memcpy(facts.measurement, metadata.measurement, MEASUREMENT_BYTES);
    if (metadata.is_present)
        facts.tcs_policy = metadata.tcs_binds ? "bind" : "unbind";
    return facts;
}

/* sgx_edger8r generates the names sgx_ECALL, ocall_table_INTERFACE and INTERFACE_OCALL. */
static char *ecall_name(const struct symbols *image, uint64_t bridge_address)
{
    return symbols_name_after(image, bridge_address, "sgx_");
}

static char *interface_name(const struct symbols *host, uint64_t ocall_table_address)
{
    return symbols_name_after(host, ocall_table_address, "ocall_table_");
}

static char *ocall_name(const struct symbols *host, uint64_t bridge_address, const char *interface)
{
    SCOPED char *prefix = interface ? formatted("%s_", interface) : NULL;
    return prefix ? symbols_name_after(host, bridge_address, prefix) : NULL;
}

/* Through these the runtime calls constructors, exception handlers and threads' routines. */
static const char *const bridge_like_functions[] = {
    "init_global_object", "internal_handle_exception", "_pthread_thread_run", NULL};

static const char *const crossing_functions[] = {"sgx_ocall", "__morestack", "do_ocall", "do_oret",
                                                 "asm_oret",  "load_regs",   NULL};

/* It has no `owns`, because a stripped file of this SDK bears no sure mark. */
static struct runtime intel = {
    .describe_library = describe_library,
    .describe_image = describe_image,
    .list_regions = layout_list_regions,
    .read_ecalls = ecall_table_read,
    .read_allow_lists = allow_lists_read,
    .ecall_name = ecall_name,
    .interface_name = interface_name,
    .ocall_name = ocall_name,
    .bridge_like_functions = bridge_like_functions,
    .crossing_functions = crossing_functions,
    .sync_ocall_names[SYNC_WAIT] = "sgx_thread_wait_untrusted_event_ocall",
    .sync_ocall_names[SYNC_SET] = "sgx_thread_set_untrusted_event_ocall",
    .sync_ocall_names[SYNC_SETWAIT] = "sgx_thread_setwait_untrusted_events_ocall",
    .sync_ocall_names[SYNC_SET_MULTIPLE] = "sgx_thread_set_multiple_untrusted_events_ocall",
    .sync_ocall_names[SYNC_PTHREAD_WAIT] = "pthread_wait_timeout_ocall",
    .sync_ocall_names[SYNC_PTHREAD_WAKEUP] = "pthread_wakeup_ocall",
};

__attribute__((constructor)) static void register_intel(void)
{
    runtime_register(&intel);
}
