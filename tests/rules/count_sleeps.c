/* Linked into an example with --wrap. It prints how often a thread slept on one of the SDK's
 * mutexes, as counted without the logger. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_sgx_thread_wait_untrusted_event_ocall(const void *self);

static _Atomic unsigned sleep_count;

int __wrap_sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    sleep_count++;
    return __real_sgx_thread_wait_untrusted_event_ocall(self);
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((destructor)) static void print_count(void)
{
    printf("sleeps: %u\n", sleep_count);
}
