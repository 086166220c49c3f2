#include "sync_hooks.h"

#include "base/next_symbol.h"
#include "record/call_stream.h"
#include "sgx_abi.h"

/* In hardware mode setwait calls set and wait through the PLT, and so through us. */
static PER_THREAD bool is_in_setwait;

void sync_note(enum record_type type, enum sync_hook hook, uint64_t tcs_address)
{
    if (!is_in_setwait)
        call_note(type, (uint32_t)tcs_address,
                  (uint32_t)(tcs_address >> 32 & 0xffffff) | (uint32_t)hook << 24);
}

EXPORTED int sgx_thread_wait_untrusted_event_ocall(uint64_t self)
{
    sync_note(RECORD_SLEEP, SYNC_WAIT, self);
    return NEXT(sgx_thread_wait_untrusted_event_ocall)(self);
}

EXPORTED int sgx_thread_set_untrusted_event_ocall(uint64_t waiter)
{
    sync_note(RECORD_WAKE, SYNC_SET, waiter);
    return NEXT(sgx_thread_set_untrusted_event_ocall)(waiter);
}

EXPORTED int sgx_thread_setwait_untrusted_events_ocall(uint64_t waiter, uint64_t self)
{
    sync_note(RECORD_WAKE, SYNC_SETWAIT, waiter);
    sync_note(RECORD_SLEEP, SYNC_SETWAIT, self);
    is_in_setwait = true;
    int result = NEXT(sgx_thread_setwait_untrusted_events_ocall)(waiter, self);
    is_in_setwait = false;
    return result;
}

EXPORTED int sgx_thread_set_multiple_untrusted_events_ocall(const uint64_t *waiters, size_t count)
{
    for (size_t i = 0; waiters && i < count; i++)
        sync_note(RECORD_WAKE, SYNC_SET_MULTIPLE, waiters[i]);
    return NEXT(sgx_thread_set_multiple_untrusted_events_ocall)(waiters, count);
}

EXPORTED sgx_status_t pthread_wait_timeout_ocall(uint64_t self, uint64_t timeout_s)
{
    sync_note(RECORD_SLEEP, SYNC_PTHREAD_WAIT, self);
    return NEXT(pthread_wait_timeout_ocall)(self, timeout_s);
}

EXPORTED sgx_status_t pthread_wakeup_ocall(uint64_t waiter)
{
    sync_note(RECORD_WAKE, SYNC_PTHREAD_WAKEUP, waiter);
    return NEXT(pthread_wakeup_ocall)(waiter);
}

/* Its status is the ocall's own result, which goes to the enclave and shows nowhere else. */
EXPORTED sgx_status_t pthread_create_ocall(uint64_t self)
{
    sgx_status_t status = NEXT(pthread_create_ocall)(self);
    if (status != SGX_SUCCESS)
        call_note(RECORD_THREAD_START_FAILED, status, 0);
    return status;
}
