#include "sync_hooks.h"

#include "copies.h"
#include "record/call_stream.h"
#include "sgx_abi.h"

/* Setwait calls set and wait: through us in hardware mode, and wherever they are redirected. */
static PER_THREAD bool is_in_setwait;

void sync_note(enum record_type type, enum sync_hook hook, uint64_t tcs_address)
{
    if (!is_in_setwait)
        call_note_sync(type, hook, tcs_address);
}

static void note(struct target target, enum record_type type, enum sync_hook hook,
                 uint64_t tcs_address)
{
    if (target_is_traced(target))
        sync_note(type, hook, tcs_address);
}

HOOK(int, sgx_thread_wait_untrusted_event_ocall, (uint64_t self), self)
{
    note(target, RECORD_SLEEP, SYNC_WAIT, self);
    return next(self);
}

HOOK(int, sgx_thread_set_untrusted_event_ocall, (uint64_t waiter), waiter)
{
    note(target, RECORD_WAKE, SYNC_SET, waiter);
    return next(waiter);
}

HOOK(int, sgx_thread_setwait_untrusted_events_ocall, (uint64_t waiter, uint64_t self), waiter, self)
{
    note(target, RECORD_WAKE, SYNC_SETWAIT, waiter);
    note(target, RECORD_SLEEP, SYNC_SETWAIT, self);
    is_in_setwait = true;
    int result = next(waiter, self);
    is_in_setwait = false;
    return result;
}

HOOK(int, sgx_thread_set_multiple_untrusted_events_ocall, (const uint64_t *waiters, size_t count),
     waiters, count)
{
    for (size_t i = 0; waiters && i < count; i++)
        note(target, RECORD_WAKE, SYNC_SET_MULTIPLE, waiters[i]);
    return next(waiters, count);
}

HOOK(sgx_status_t, pthread_wait_timeout_ocall, (uint64_t self, uint64_t timeout_s), self, timeout_s)
{
    note(target, RECORD_SLEEP, SYNC_PTHREAD_WAIT, self);
    return next(self, timeout_s);
}

HOOK(sgx_status_t, pthread_wakeup_ocall, (uint64_t waiter), waiter)
{
    note(target, RECORD_WAKE, SYNC_PTHREAD_WAKEUP, waiter);
    return next(waiter);
}

/* Its status is the ocall's own result, which goes to the enclave and shows nowhere else. */
HOOK(sgx_status_t, pthread_create_ocall, (uint64_t self), self)
{
    sgx_status_t status = next(self);
    if (status != SGX_SUCCESS && target_is_traced(target))
        call_note(RECORD_THREAD_START_FAILED, status, 0);
    return status;
}
