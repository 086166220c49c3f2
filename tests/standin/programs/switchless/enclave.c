/* Each ecall returns the id of the thread that ran its ocall. */
#include "enclave_t.h"

int ecall_on_worker(void)
{
    int thread = 0;
    ocall_ordinary(&thread);
    return thread;
}

int ecall_ordinary(void)
{
    int thread = 0;
    ocall_on_worker(&thread);
    return thread;
}
