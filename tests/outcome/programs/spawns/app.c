#include "enclave_u.h"
#include "host.h"

int main(int argc, char **argv)
{
    int started = 0;
    CHECK(ecall_fan_out(create_enclave(), &started, (int)size_argument(argc, argv, "threads", 1)));
    printf("%d\n", started);
}
