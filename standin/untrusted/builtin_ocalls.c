/* The ocalls of sgx_tstdc.edl. A wake-up may come before its sleep, which then returns at once. */
#include <cpuid.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "enclave.h"

void slot_wake(struct slot *slot)
{
    if (slot->event++ < 0)
        syscall(SYS_futex, &slot->event, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* As in the SDK, a signal ends the sleep early; the enclave's locks check again. */
static void slot_sleep(struct slot *slot)
{
    if (slot->event-- == 0)
        syscall(SYS_futex, &slot->event, FUTEX_WAIT, -1, NULL, NULL, 0);
}

static int with_slot(const void *tcs, void (*action)(struct slot *))
{
    if (!tcs)
        return SGX_ERROR_INVALID_PARAMETER;
    struct slot *slot = NULL;
    struct enclave *enclave = enclave_by_tcs(tcs, &slot);
    if (!enclave)
        return SGX_ERROR_UNEXPECTED;
    action(slot);
    enclave_release(enclave);
    return SGX_SUCCESS;
}

EXPORT int sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    return with_slot(self, slot_sleep);
}

EXPORT int sgx_thread_set_untrusted_event_ocall(const void *waiter)
{
    return with_slot(waiter, slot_wake);
}

EXPORT int sgx_thread_setwait_untrusted_events_ocall(const void *waiter, const void *self)
{
    int status = with_slot(waiter, slot_wake);
    return status == SGX_SUCCESS ? with_slot(self, slot_sleep) : status;
}

EXPORT int sgx_thread_set_multiple_untrusted_events_ocall(const void **waiters, size_t total)
{
    int status = waiters ? SGX_SUCCESS : SGX_ERROR_INVALID_PARAMETER;
    for (size_t i = 0; i < total && status == SGX_SUCCESS; i++)
        status = with_slot(waiters[i], slot_wake);
    return status;
}

EXPORT void sgx_oc_cpuidex(int registers[4], int leaf, int subleaf)
{
    __cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2], registers[3]);
}
