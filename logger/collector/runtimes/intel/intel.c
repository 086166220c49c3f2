/* Intel's SGX SDK: the names of its libraries, of its generated code and of its own calls. */
#include "base/memory.h"
#include "runtimes/intel/ecall_table.h"
#include "runtimes/intel/layout.h"
#include "runtimes/intel/metadata.h"

#include <string.h>

#define LONGEST_VERSION 32

static const struct {
    const char *file_prefix;
    const char *mark; /* by which it is known where it is linked into another file */
    const char *runtime;
    const char *mode;
} libraries[] = {
    {"libsgx_urts.so", "16EnclaveCreatorHW", "intel", "hardware"},
    {"libsgx_urts_sim.so", "17EnclaveCreatorSim", "intel", "simulation"},
    {"libsgx_urts_standin.so", "sgx stand-in", "stand-in", "stand-in"},
};

/* Intel's libraries carry their version as text, after a marker. A runtime that is linked in may
 * also keep a shell command that greps for the marker. */
static char *version_in(const struct symbols *file, const char *marker)
{
    const char *text = file ? (const char *)file->file_bytes : NULL;
    const char *end = text ? text + file->file_size_bytes : NULL;
    while (text && (text = memmem(text, (size_t)(end - text), marker, strlen(marker)))) {
        text += strlen(marker);
        size_t left_bytes = (size_t)(end - text);
        size_t length = strnlen(text, left_bytes < LONGEST_VERSION ? left_bytes : LONGEST_VERSION);
        if (!memchr(text, ' ', length))
            return checked(strndup(text, length));
    }
    return NULL;
}

static struct library_facts describe_library(const char *file_name, const struct symbols *library)
{
    char *version = version_in(library, "SGX_URTS_VERSION_");
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strncmp(file_name, libraries[i].file_prefix, strlen(libraries[i].file_prefix)) == 0)
            return (struct library_facts){libraries[i].runtime, libraries[i].mode, version};
    for (size_t i = 0; library && i < sizeof libraries / sizeof *libraries; i++)
        if (memmem(library->file_bytes, library->file_size_bytes, libraries[i].mark,
                   strlen(libraries[i].mark)))
            return (struct library_facts){libraries[i].runtime, libraries[i].mode, version};
    return (struct library_facts){file_name, NULL, version};
}

static struct image_facts describe_image(const struct symbols *image, struct loader loader)
{
    struct image_facts facts = enclave_metadata_read(image, loader).facts;
    facts.sdk_version = version_in(image, "SGX_TSTDC_VERSION_");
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
    .ecall_table_symbol = ecall_table_symbol,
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
