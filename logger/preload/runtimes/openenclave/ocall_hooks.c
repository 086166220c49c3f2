#include "ocall_hooks.h"

#include "built_in_calls.h"
#include "entry_points.h"
#include "record/call_stream.h"
#include "record/enclaves.h"
#include "record/feature.h"

PER_THREAD uintptr_t tcs_of_ocall;

/* Those that the thread's dispatcher last handed on, and has recorded already. */
static PER_THREAD const struct oe_ocall_arguments *dispatched_arguments;

struct ocall {
    struct call call;
    const uintptr_t *return_slot;
    struct oe_enclave *handle;
    uint64_t argument;
    /* These are only for one that is dispatched. */
    uint64_t word;
    uint64_t *result_word;
    uint64_t *result;
    uintptr_t tcs;
};

static inline uint32_t index_of(const struct oe_ocall_arguments *arguments)
{
    return arguments->index < FIRST_BUILT_IN_INDEX ? (uint32_t)arguments->index
                                                   : FIRST_BUILT_IN_INDEX - 1;
}

/* The enclave takes one buffer from the host for both directions. */
static inline uint32_t marshalled_bytes(const struct oe_ocall_arguments *arguments)
{
    size_t size_bytes = arguments->input_bytes + arguments->output_bytes;
    return size_bytes < SIZE_NOT_MEASURED ? (uint32_t)size_bytes : SIZE_NOT_MEASURED;
}

/* The runtime fails only if it finds no bridge to run. */
static inline oe_result_t status_of(const struct oe_ocall_arguments *arguments, oe_result_t status)
{
    return USUALLY(status == OE_OK && arguments->output_bytes >= sizeof status) ? *arguments->output
                                                                                : status;
}

static oe_result_t make_dispatched(struct call *wrapped)
{
    const struct ocall *ocall = (const struct ocall *)wrapped;
    uint16_t function = OE_FUNCTION_OF(ocall->word);
    const struct oe_ocall_arguments *arguments =
        function == OE_OCALL_OF_EDL ? (const void *)ocall->argument : NULL;
    uint32_t size_bytes = USUALLY(arguments) ? marshalled_bytes(arguments) : 0;
    struct open_call call;
    call_begin((uintptr_t)ocall->return_slot, &call, RECORD_OCALL, ocall->call.enclave_entry,
               ocall->call.index);
    if (RARELY(function == OE_OCALL_WAIT || function == OE_OCALL_WAKE))
        call_note_sync(function == OE_OCALL_WAIT ? RECORD_SLEEP : RECORD_WAKE, SYNC_UNNAMED,
                       ocall->argument);
    dispatched_arguments = arguments;
    ORIGINAL(DISPATCH_OCALL, dispatch_hook)
    (ocall->word, ocall->argument, ocall->result_word, ocall->result, ocall->tcs, ocall->handle);
    oe_result_t status = OE_RESULT_OF(*ocall->result_word);
    status = USUALLY(arguments) ? status_of(arguments, status) : status;
    call_end((uintptr_t)ocall->return_slot, &call, RECORD_OCALL_RETURN, status, size_bytes);
    return status;
}

static uint32_t entry_by_handle(const struct oe_enclave *handle)
{
    const struct enclave *enclave = enclave_find((uintptr_t)handle);
    return enclave ? enclave->entry : 0;
}

static NEVER_INLINE int any_ocall(uint64_t word, uint64_t argument, uint64_t *result_word,
                                  uint64_t *result, uintptr_t tcs, struct oe_enclave *handle,
                                  const uintptr_t *return_slot)
{
    uint32_t entry = entry_by_handle(handle);
    if (RARELY(!entry) || RARELY(OE_CODE_OF(word) != OE_CODE_OCALL)) {
        dispatched_arguments = (const void *)argument;
        return ORIGINAL(DISPATCH_OCALL, dispatch_hook)(word, argument, result_word, result, tcs,
                                                       handle);
    }
    uint32_t index = USUALLY(OE_FUNCTION_OF(word) == OE_OCALL_OF_EDL && argument)
                         ? index_of((const void *)argument)
                         : built_in_index(OE_FUNCTION_OF(word));
    struct call call = {entry, index, true, false, ocall_wrappers, make_dispatched};
    uintptr_t outer_tcs = tcs_of_ocall;
    tcs_of_ocall = tcs;
    call_proceed(
        &(struct ocall){call, return_slot, handle, argument, word, result_word, result, tcs}.call);
    tcs_of_ocall = outer_tcs;
    return 0; /* as the dispatcher does for any ocall */
}

/* The short path, for an ocall of the EDL inside a recorded ecall, which is of the same enclave. */
HOT int dispatch_hook(uint64_t word, uint64_t argument, uint64_t *result_word, uint64_t *result,
                      uintptr_t tcs, struct oe_enclave *handle)
{
    const struct oe_ocall_arguments *arguments = (const void *)argument;
    bool is_plain = OE_CODE_OF(word) == OE_CODE_OCALL && OE_FUNCTION_OF(word) == OE_OCALL_OF_EDL &&
                    arguments && !*ocall_wrappers;
    struct lane *lane = USUALLY(is_plain) ? begin_writing_own_lane() : NULL;
    if (USUALLY(lane)) {
        uint32_t entry = lane->frames[lane->depth % FRAME_SLOTS].ecall_enclave_entry;
        if (USUALLY(entry) &&
            USUALLY(call_begin_quickly(lane, (uintptr_t)RETURN_SLOT(), RECORD_OCALL,
                                       numbers_of(entry, index_of(arguments))))) {
            struct plain_call call = {lane, lane->depth};
            uint32_t size_bytes = marshalled_bytes(arguments);
            end_writing(lane);
            dispatched_arguments = arguments;
            ORIGINAL(DISPATCH_OCALL, dispatch_hook)
            (word, argument, result_word, result, tcs, handle);
            end_plain_call(&call, (uintptr_t)RETURN_SLOT(), RECORD_OCALL_RETURN,
                           status_of(arguments, OE_RESULT_OF(*result_word)), size_bytes);
            return 0;
        }
        end_writing(lane);
    }
    return any_ocall(word, argument, result_word, result, tcs, handle, RETURN_SLOT());
}

static oe_result_t make_served(struct call *call)
{
    struct ocall *ocall = (struct ocall *)call;
    const struct oe_ocall_arguments *arguments = (const void *)ocall->argument;
    uint32_t size_bytes = marshalled_bytes(arguments);
    struct open_call open;
    call_begin((uintptr_t)ocall->return_slot, &open, RECORD_OCALL_SERVED, call->enclave_entry,
               call->index);
    oe_result_t status = ORIGINAL(CALL_HOST, call_host_hook)(arguments, ocall->handle);
    /* The waiting thread has gone on by now and may reuse its buffer, so that is not read again. */
    call_end((uintptr_t)ocall->return_slot, &open, RECORD_OCALL_RETURN, status, size_bytes);
    return status;
}

static NEVER_INLINE oe_result_t serve(const struct oe_ocall_arguments *arguments,
                                      struct oe_enclave *handle)
{
    uint32_t entry = arguments ? entry_by_handle(handle) : 0;
    if (!entry)
        return ORIGINAL(CALL_HOST, call_host_hook)(arguments, handle);
    struct ocall ocall = {
        .call = {entry, index_of(arguments), true, true, ocall_wrappers, make_served},
        .return_slot = RETURN_SLOT(),
        .handle = handle,
        .argument = (uintptr_t)arguments};
    return call_proceed(&ocall.call);
}

HOT oe_result_t call_host_hook(const struct oe_ocall_arguments *arguments,
                               struct oe_enclave *handle)
{
    if (RARELY(arguments != dispatched_arguments))
        return serve(arguments, handle);
    dispatched_arguments = NULL;
    return ORIGINAL(CALL_HOST, call_host_hook)(arguments, handle);
}

void wake_and_wait_hook(struct oe_enclave *handle, uint64_t waiter_tcs, uint64_t own_tcs)
{
    call_note_sync(RECORD_WAKE, SYNC_WAKE_AND_WAIT, waiter_tcs);
    call_note_sync(RECORD_SLEEP, SYNC_WAKE_AND_WAIT, own_tcs);
    ORIGINAL(WAKE_AND_WAIT, wake_and_wait_hook)(handle, waiter_tcs, own_tcs);
}
