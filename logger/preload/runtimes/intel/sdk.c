/* Intel's SDK. Its runtime is a shared library, so the hooks simply shadow its functions. */
#include "aex.h"
#include "base/next_symbol.h"
#include "base/options.h"
#include "benchmode.h"
#include "bridge_names.h"
#include "thread_data.h"

#include <dlfcn.h>
#include <string.h>

#define HARDWARE_LIBRARY "/libsgx_urts.so"
#define SIMULATION_LIBRARY "libsgx_urts_sim"

static const char *const functions_needed_later[] = {
    "sgx_ecall",
    "sgx_ecall_switchless",
    "sgx_set_switchless_itf",
    "sgx_destroy_enclave",
    "sgx_thread_wait_untrusted_event_ocall",
    "sgx_thread_set_untrusted_event_ocall",
    "sgx_thread_setwait_untrusted_events_ocall",
    "sgx_thread_set_multiple_untrusted_events_ocall",
    "pthread_wait_timeout_ocall",
    "pthread_wakeup_ocall",
    "pthread_create_ocall",
    NULL,
};

/* It also keeps the runtime loaded, since we hold pointers into it. */
static uintptr_t find(void)
{
    /* Other preloaded tools shadow sgx_ecall too, but hardly this function. */
    void *function = next_symbol("sgx_oc_cpuidex");
    if (!function)
        function = next_symbol("sgx_ecall");
    Dl_info library;
    if (function && dladdr(function, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (function)
        next_symbols_look_up_early(functions_needed_later);
    return (uintptr_t)function;
}

static void start(void)
{
    runtime.is_hardware = strstr(runtime.code.path, HARDWARE_LIBRARY);
    runtime.is_simulation = strstr(runtime.code.path, SIMULATION_LIBRARY);
    if (!options_get()->metrics_only)
        aex_start();
}

static bool hides_vdso(uintptr_t caller)
{
    static struct mapping code;
    return aex_is_still_to_hook() && mapping_find(caller, &code) &&
           strstr(code.path, HARDWARE_LIBRARY) && aex_hook_while_loading(&code);
}

const struct sdk intel_sdk = {
    .find = find,
    .start = start,
    .hides_vdso = hides_vdso,
    .process_ending = benchmode_print,
    .name_ecalls = bridge_names_of_ecalls,
    .learn_ocall_names = bridge_names_learn_ocalls,
    .name_ocall = bridge_name_of_ocall,
    .registers = &thread_data_register_finder,
};
