/* `compute MILLISECONDS` of processor time, or `notify ROUNDS`. */
#include <time.h>

#include "enclave_u.h"
#include "host.h"

void ocall_note(int value)
{
    (void)value;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long amount = strtol(argv[2], NULL, 10);
    sgx_enclave_id_t enclave = create_enclave();
    if (strcmp(argv[1], "notify") == 0) {
        CHECK(ecall_notify(enclave, (int)amount));
    } else {
        clock_t end = clock() + amount * (CLOCKS_PER_SEC / 1000);
        for (uint64_t state = 1; clock() < end;)
            CHECK(ecall_compute(enclave, &state, state));
    }
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
