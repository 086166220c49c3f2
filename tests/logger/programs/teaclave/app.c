#include "enclave_u.h"
#include "host.h"

#include <sys/resource.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DO_NOTHING(name, ...)                                                                      \
    int name(int *error, __VA_ARGS__)                                                              \
    {                                                                                              \
        return *error = 0;                                                                         \
    }

DO_NOTHING(u_thread_wait_event_ocall, size_t tcs)
DO_NOTHING(u_thread_set_event_ocall, size_t tcs)
DO_NOTHING(u_thread_setwait_events_ocall, size_t waiter, size_t self)
DO_NOTHING(u_thread_set_multiple_events_ocall, size_t *tcss, size_t total)
DO_NOTHING(u_thread_yield_ocall, size_t tcs)

/* With any argument, it gives up opening files before its first ecall. */
int main(int argc, char **argv)
{
    sgx_enclave_id_t enclave = create_enclave();
    if (argc > 1)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    CHECK(ecall_synchronise(enclave));
    return 0;
}
