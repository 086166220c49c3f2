#include "enclave_u.h"
#include "host.h"

int main(void)
{
    int handled = 0;
    CHECK(ecall_divide(create_enclave(), &handled));
    return handled != 1;
}
