/* The hooks around every ecall and ocall, ordinary or switchless.
 *
 * A transition drains the processor, and empties its nearest caches, so each instruction of a hook
 * shows in its cost, and each page that it reads even more. A call in which only the trace takes
 * part therefore has a short path of its own, before the one for any call. */
#include "aex.h"
#include "benchmode.h"
#include "copies.h"
#include "marshalled_size.h"
#include "ocall_stubs.h"
#include "record/ecall_route.h"
#include "record/feature.h"
#include "record/process.h"
#include "teaclave.h"

EXPORTED sgx_status_t sgx_ecall(sgx_enclave_id_t sgx_id, int index, const void *ocall_table,
                                void *marshalled);

/* What the switchless library registers with the runtime, from SDK 2.8. */
struct switchless_functions {
    void *initialise;
    sgx_status_t (*ecall)(void *handle, unsigned index, void *marshalled, int *needs_fallback);
    void *others[3];
};

static struct switchless_functions switchless_libraries[LINKED_COPY + 1]; /* by copy */
static PER_THREAD bool was_served;

/* A copy that is linked in shares its mapping with the program. */
static bool is_runtimes_ocall(uintptr_t caller)
{
    if (traced_copy != LINKED_COPY)
        return !runtime.code.end || mapping_holds(&runtime.code, caller);
    for (size_t i = 0; i < OCALL_CALLER_COUNT; i++)
        if (caller - linked_copy.ocall_callers[i].start < linked_copy.ocall_callers[i].size_bytes)
            return true;
    return false;
}

/* Workers belong to the program; every other ocall comes from the runtime's own code. */
static inline bool is_on_switchless_worker(uintptr_t caller)
{
    if (USUALLY(!switchless_libraries[traced_copy].ecall) || is_runtimes_ocall(caller))
        return false;
    const struct lane *lane = thread_own_lane();
    return !lane || !lane->depth;
}

static ALWAYS_INLINE sgx_status_t run_ocall(void *marshalled, const struct ocall_stub *stub,
                                            const uintptr_t *return_slot, bool is_served)
{
    ocall_bridge bridge = stub->table->original->bridges[stub->index];
    uint32_t size_bytes = marshalled_size((uintptr_t)return_slot, marshalled);
    struct open_call call;
    call_begin((uintptr_t)return_slot, &call, is_served ? RECORD_OCALL_SERVED : RECORD_OCALL,
               stub->table->enclave_entry, stub->index);
    if (RARELY(stub->teaclave_sync != SYNC_UNNAMED))
        teaclave_note_sync(stub->teaclave_sync, marshalled);
    sgx_status_t status = bridge(marshalled);
    call_end((uintptr_t)return_slot, &call, RECORD_OCALL_RETURN, status, size_bytes);
    return status;
}

static NEVER_INLINE sgx_status_t any_ocall(void *marshalled, const struct ocall_stub *stub,
                                           const uintptr_t *return_slot)
{
    return run_ocall(marshalled, stub, return_slot,
                     is_on_switchless_worker(stack_word(return_slot)));
}

/* An ocall inside an ecall is of that ecall's enclave, and on no switchless worker. */
static HOT sgx_status_t plain_ocall_hook(void *marshalled, const struct ocall_stub *stub,
                                         const ocall_bridge *bridge, uint32_t index)
{
    struct lane *lane = begin_writing_own_lane();
    if (RARELY(!lane))
        return any_ocall(marshalled, stub, RETURN_SLOT());
    const struct open_frame *ecall = &lane->frames[lane->depth % FRAME_SLOTS];
    uint32_t enclave_entry = ecall->ecall_enclave_entry, size_bytes;
    if (RARELY(index == NOT_PLAIN) || RARELY(!enclave_entry) ||
        RARELY(!marshalled_size_quickly(lane, ecall, (uintptr_t)RETURN_SLOT(), marshalled,
                                        &size_bytes)) ||
        RARELY(!call_begin_quickly(lane, (uintptr_t)RETURN_SLOT(), RECORD_OCALL,
                                   numbers_of(enclave_entry, index)))) {
        end_writing(lane);
        return any_ocall(marshalled, stub, RETURN_SLOT());
    }
    struct plain_call call = {lane, lane->depth};
    end_writing(lane);
    sgx_status_t status = (*bridge)(marshalled);
    return end_plain_call(&call, (uintptr_t)RETURN_SLOT(), RECORD_OCALL_RETURN, status, size_bytes);
}

struct wrapped_ocall {
    struct call call;
    void *marshalled;
    const struct ocall_stub *stub;
    const uintptr_t *return_slot;
};

static sgx_status_t make_ocall(struct call *call)
{
    const struct wrapped_ocall *ocall = (const struct wrapped_ocall *)call;
    return run_ocall(ocall->marshalled, ocall->stub, ocall->return_slot, call->is_served);
}

static sgx_status_t wrapped_ocall_hook(void *marshalled, const struct ocall_stub *stub,
                                       const ocall_bridge *bridge, uint32_t index)
{
    (void)bridge, (void)index;
    bool is_served = is_on_switchless_worker(stack_word(RETURN_SLOT()));
    struct call call = {
        stub->table->enclave_entry, stub->index, true, is_served, ocall_wrappers, make_ocall};
    return call_proceed(&(struct wrapped_ocall){call, marshalled, stub, RETURN_SLOT()}.call);
}

static const void *substitute_table(struct enclave *enclave, const void *original)
{
    return stub_table_for(enclave, original,
                          *ocall_wrappers ? wrapped_ocall_hook : plain_ocall_hook);
}

struct wrapped_ecall {
    struct call call;
    ecall_function runtime_ecall;
    sgx_enclave_id_t sgx_id;
    const void *ocall_table;
    void *marshalled;
    bool is_switchless;
};

static sgx_status_t make_ecall(struct call *call)
{
    const struct wrapped_ecall *ecall = (const struct wrapped_ecall *)call;
    sgx_status_t status = ecall->runtime_ecall(ecall->sgx_id, (int)call->index, ecall->ocall_table,
                                               ecall->marshalled);
    call->is_served = ecall->is_switchless && was_served;
    return status;
}

/* The return is recorded as `unless_served`, unless a switchless worker serves the call. */
static ALWAYS_INLINE sgx_status_t run_ecall(struct target target, sgx_enclave_id_t sgx_id,
                                            int index, const void *ocall_table, void *marshalled,
                                            const uintptr_t *return_slot,
                                            enum record_type unless_served)
{
    ecall_function runtime_ecall = target.function;
    if (RARELY(!runtime_ecall))
        return SGX_ERROR_UNEXPECTED;
    if (RARELY(!target_is_traced(target)))
        return runtime_ecall(sgx_id, index, ocall_table, marshalled);
    struct ecall_route route;
    if (RARELY(!ecall_route_recall(&route, sgx_id, index, ocall_table, return_slot))) {
        struct ecall_route found; /* apart, so that `route` can stay in registers */
        bool is_plain = unless_served == RECORD_RETURN && process_start(true) &&
                        !are_ecalls_wrapped && aex_unmeasured_bits;
        if (!ecall_route_find(&found, sgx_id, index, ocall_table, return_slot, substitute_table,
                              is_plain ? (void *)runtime_ecall : NULL))
            return benchmode_ecall(runtime_ecall, sgx_id, index, ocall_table, marshalled);
        route = found;
    }

    uint32_t outer_aex_count = aex_begin_ecall();
    struct open_call call;
    call_begin((uintptr_t)return_slot, &call,
               USUALLY(route.site_entry) ? RECORD_ECALL : RECORD_ECALL_NO_SITE, route.enclave_entry,
               USUALLY(route.site_entry) ? route.site_entry : (uint32_t)index);
    if (USUALLY(call.lane))
        call.lane->frames[frame_slot(call.depth)].entry_distance = DISTANCE_NOT_SOUGHT;
    bool is_switchless = unless_served != RECORD_RETURN;
    sgx_status_t status;
    if (USUALLY(!are_ecalls_wrapped)) {
        status = runtime_ecall(sgx_id, index, route.ocall_table, marshalled);
    } else {
        struct call inner = {route.enclave_entry, (uint32_t)index, false, false,
                             ecall_wrappers,      make_ecall};
        struct wrapped_ecall ecall = {inner,      runtime_ecall, sgx_id, route.ocall_table,
                                      marshalled, is_switchless};
        status = call_proceed(&ecall.call);
    }
    uint32_t aex_count = aex_end_ecall(outer_aex_count, status);
    call_end((uintptr_t)return_slot, &call,
             is_switchless && was_served ? RECORD_RETURN_SERVED : unless_served, status, aex_count);
    return status;
}

static NEVER_INLINE sgx_status_t any_ecall(sgx_enclave_id_t sgx_id, int index,
                                           const void *ocall_table, void *marshalled,
                                           const uintptr_t *return_slot, enum copy hooked)
{
    return run_ecall(TARGET(hooked, sgx_ecall), sgx_id, index, ocall_table, marshalled, return_slot,
                     RECORD_RETURN);
}

/* Only the traced copy's ecalls become known, so the short path need not ask which this is. */
static ALWAYS_INLINE sgx_status_t plain_ecall(sgx_enclave_id_t sgx_id, int index,
                                              const void *ocall_table, void *marshalled,
                                              enum copy hooked)
{
    struct lane *lane = begin_writing_own_lane();
    if (RARELY(!lane))
        return any_ecall(sgx_id, index, ocall_table, marshalled, RETURN_SLOT(), hooked);
    const struct known_ecall *known = known_ecall_of(lane, index);
    if (RARELY(known->plain_index != index) ||
        RARELY(!known_ecall_fits(known, sgx_id, ocall_table, RETURN_SLOT())) ||
        RARELY(
            !call_begin_quickly(lane, (uintptr_t)RETURN_SLOT(), RECORD_ECALL,
                                numbers_of(known->route.enclave_entry, known->route.site_entry)))) {
        end_writing(lane);
        return any_ecall(sgx_id, index, ocall_table, marshalled, RETURN_SLOT(), hooked);
    }
    struct plain_call call = {lane, lane->depth};
    const void *substitute = known->route.ocall_table;
    end_writing(lane);
    sgx_status_t status =
        ((ecall_function)lane->plain_ecall)(sgx_id, index, substitute, marshalled);
    return end_plain_call(&call, (uintptr_t)RETURN_SLOT(), RECORD_RETURN, status, AEX_NOT_MEASURED);
}

EXPORTED HOT sgx_status_t sgx_ecall(sgx_enclave_id_t sgx_id, int index, const void *ocall_table,
                                    void *marshalled)
{
    return plain_ecall(sgx_id, index, ocall_table, marshalled, SHARED_COPY);
}

sgx_status_t linked_sgx_ecall(sgx_enclave_id_t sgx_id, int index, const void *ocall_table,
                              void *marshalled)
{
    return plain_ecall(sgx_id, index, ocall_table, marshalled, LINKED_COPY);
}

/* The runtime returns the same status whether a worker served the call or it fell back. */
static sgx_status_t try_shared_switchless(void *handle, unsigned index, void *marshalled,
                                          int *needs_fallback)
{
    sgx_status_t status =
        switchless_libraries[SHARED_COPY].ecall(handle, index, marshalled, needs_fallback);
    was_served = !*needs_fallback;
    return status;
}

static sgx_status_t try_linked_switchless(void *handle, unsigned index, void *marshalled,
                                          int *needs_fallback)
{
    sgx_status_t status =
        switchless_libraries[LINKED_COPY].ecall(handle, index, marshalled, needs_fallback);
    was_served = !*needs_fallback;
    return status;
}

HOOK(void, sgx_set_switchless_itf, (const struct switchless_functions *functions), functions)
{
    static struct switchless_functions wrapped;
    if (functions) {
        switchless_libraries[target.copy] = wrapped = *functions;
        wrapped.ecall = target.copy == SHARED_COPY ? try_shared_switchless : try_linked_switchless;
    }
    if (next)
        next(functions ? &wrapped : NULL);
}

/* Before SDK 2.8 the runtime decides out of our sight. Later, with no library, all fall back. */
static enum record_type return_unless_served(enum copy copy)
{
    static _Atomic enum record_type types[LINKED_COPY + 1];
    if (!types[copy])
        types[copy] = TARGET(copy, sgx_set_switchless_itf).function ? RECORD_RETURN_FALLBACK
                                                                    : RECORD_RETURN_UNDECIDED;
    return types[copy];
}

HOOK(sgx_status_t, sgx_ecall_switchless,
     (sgx_enclave_id_t sgx_id, int index, const void *ocall_table, void *marshalled), sgx_id, index,
     ocall_table, marshalled)
{
    (void)next;
    bool outer_was_served = was_served;
    was_served = false;
    sgx_status_t status = run_ecall(target, sgx_id, index, ocall_table, marshalled, RETURN_SLOT(),
                                    return_unless_served(target.copy));
    was_served = outer_was_served;
    return status;
}
