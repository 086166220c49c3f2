/* The hooks around every ecall and ocall, ordinary or switchless. */
#include "aex.h"
#include "benchmode.h"
#include "call_stream.h"
#include "ecall_route.h"
#include "methods.h"
#include "next_symbol.h"
#include "ocall_stubs.h"
#include "process.h"
#include "teaclave.h"

#define RETURN_SLOT() ((const uintptr_t *)__builtin_frame_address(0) + 1)

/* What the switchless library registers with the runtime, from SDK 2.8. */
struct switchless_functions {
    void *initialise;
    sgx_status_t (*ecall)(void *handle, unsigned index, void *marshalled, int *needs_fallback);
    void *others[3];
};

static struct switchless_functions switchless_library;
static PER_THREAD bool was_served;

static ALWAYS_INLINE sgx_status_t run_ecall(ecall_function runtime_ecall, sgx_enclave_id_t sgx_id,
                                            int index, const void *ocall_table, void *marshalled,
                                            const uintptr_t *return_slot,
                                            enum record_type unless_served)
{
    if (RARELY(!runtime_ecall))
        return SGX_ERROR_UNEXPECTED;
    struct ecall_route route;
    if (RARELY(!ecall_route_recall(&route, sgx_id, index, ocall_table, return_slot))) {
        struct ecall_route found; /* apart, so that `route` can stay in registers */
        if (!ecall_route_find(&found, sgx_id, index, ocall_table, return_slot))
            return benchmode_ecall(runtime_ecall, sgx_id, index, ocall_table, marshalled);
        route = found;
    }

    uint32_t outer_aex_count = aex_begin_ecall();
    struct open_call call;
    call_begin(&call, USUALLY(route.site_entry) ? RECORD_ECALL : RECORD_ECALL_NO_SITE,
               route.enclave_entry, USUALLY(route.site_entry) ? route.site_entry : (uint32_t)index);
    sgx_status_t status = runtime_ecall(sgx_id, index, route.ocall_table, marshalled);
    uint32_t aex_count = aex_end_ecall(outer_aex_count);
    bool is_served = unless_served != RECORD_RETURN && was_served;
    call_end(&call, is_served ? RECORD_RETURN_SERVED : unless_served, status, aex_count);
    return status;
}

EXPORTED sgx_status_t sgx_ecall(sgx_enclave_id_t sgx_id, int index, const void *ocall_table,
                                void *marshalled)
{
    return run_ecall(NEXT_FOUND_BY(methods_next_ecall, sgx_ecall), sgx_id, index, ocall_table,
                     marshalled, RETURN_SLOT(), RECORD_RETURN);
}

/* The runtime returns the same status whether a worker served the call or it fell back. */
static sgx_status_t try_switchless(void *handle, unsigned index, void *marshalled,
                                   int *needs_fallback)
{
    sgx_status_t status = switchless_library.ecall(handle, index, marshalled, needs_fallback);
    was_served = !*needs_fallback;
    return status;
}

EXPORTED void sgx_set_switchless_itf(const struct switchless_functions *functions)
{
    __typeof__(&sgx_set_switchless_itf) runtime_set = NEXT(sgx_set_switchless_itf);
    static struct switchless_functions wrapped;
    if (functions) {
        switchless_library = wrapped = *functions;
        wrapped.ecall = try_switchless;
    }
    if (runtime_set)
        runtime_set(functions ? &wrapped : NULL);
}

/* Before SDK 2.8 the runtime decides out of our sight. Later, with no library, all fall back. */
static enum record_type return_unless_served(void)
{
    static _Atomic enum record_type type;
    if (!type)
        type = NEXT(sgx_set_switchless_itf) ? RECORD_RETURN_FALLBACK : RECORD_RETURN_UNDECIDED;
    return type;
}

EXPORTED sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t sgx_id, int index,
                                           const void *ocall_table, void *marshalled)
{
    bool outer_was_served = was_served;
    was_served = false;
    sgx_status_t status =
        run_ecall(NEXT_FOUND_BY(methods_next_ecall, sgx_ecall_switchless), sgx_id, index,
                  ocall_table, marshalled, RETURN_SLOT(), return_unless_served());
    was_served = outer_was_served;
    return status;
}

/* Workers belong to the program; every other ocall comes from the runtime's own code. */
static inline bool is_on_switchless_worker(uintptr_t caller)
{
    if (USUALLY(!switchless_library.ecall) || !runtime_code.end ||
        mapping_holds(&runtime_code, caller))
        return false;
    const struct lane *lane = thread_own_lane();
    return !lane || !lane->depth;
}

static ALWAYS_INLINE sgx_status_t run_ocall(void *marshalled, const struct ocall_stub *stub,
                                            uintptr_t caller)
{
    ocall_bridge bridge = stub->table->original->bridges[stub->index];
    bool is_served = is_on_switchless_worker(caller);
    struct open_call call;
    call_begin(&call, is_served ? RECORD_OCALL_SERVED : RECORD_OCALL, stub->table->enclave_entry,
               stub->index);
    if (RARELY(stub->teaclave_sync != SYNC_UNNAMED))
        teaclave_note_sync(stub->teaclave_sync, marshalled);
    sgx_status_t status = bridge(marshalled);
    call_end(&call, RECORD_RETURN, status, AEX_NOT_MEASURED);
    return status;
}

sgx_status_t ocall_hook(void *marshalled, const struct ocall_stub *stub)
{
    return run_ocall(marshalled, stub, (uintptr_t)__builtin_return_address(0));
}

sgx_status_t ocall_hook_with_methods(void *marshalled, const struct ocall_stub *stub)
{
    struct crossing crossing = methods_begin_ocall(stub->table->enclave_entry, stub->index);
    sgx_status_t status = run_ocall(marshalled, stub, (uintptr_t)__builtin_return_address(0));
    methods_end_ocall(crossing);
    return status;
}
