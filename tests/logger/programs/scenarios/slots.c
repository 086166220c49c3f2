/* More threads than the enclave has slots for. */
#include "scenario.h"

#define THREAD_SLOTS 10

static int is_refused(sgx_status_t status)
{
    EXPECT(status == SGX_SUCCESS || status == SGX_ERROR_OUT_OF_TCS);
    return status != SGX_SUCCESS;
}

static void *take_slot(void *unused)
{
    while (is_refused(ecall_await_start(enclave)))
        usleep(1000);
    return unused;
}

/* Once the slots are taken, it is refused again whenever the test lets it go on. */
SCENARIO(out_of_slots)
{
    enclave = create_enclave();
    CHECK(ecall_empty(enclave));
    meet_test();
    for (int i = 0; i < THREAD_SLOTS; i++)
        EXPECT(pthread_create(&(pthread_t){0}, NULL, take_slot, NULL) == 0);
    for (;;) {
        while (!is_refused(ecall_empty(enclave)))
            usleep(1000);
        meet_test();
    }
}
