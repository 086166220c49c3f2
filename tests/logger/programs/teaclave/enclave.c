#include "enclave_t.h"

void ecall_synchronise(void)
{
    int result = 0;
    int error = 0;
    size_t waiters[] = {0x5000, 0x7f0000006000};
    u_thread_wait_event_ocall(&result, &error, 0x1000);
    u_thread_set_event_ocall(&result, &error, 0x2000);
    u_thread_setwait_events_ocall(&result, &error, 0x3000, 0x4000);
    u_thread_set_multiple_events_ocall(&result, &error, waiters, 2);
    u_thread_yield_ocall(&result, &error, 0x7000);
}
