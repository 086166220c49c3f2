/* Asks the enclave for one access token per user. */
#include <inttypes.h>

#include "enclave_u.h"
#include "host.h"

enum { DIGITS = 128 };

void *ocall_malloc(size_t size)
{
    return malloc(size);
}

static char *issue_token(sgx_enclave_id_t enclave, uint64_t user)
{
    char *token = NULL;
    CHECK(ecall_issue_token(enclave, &token, user, DIGITS));
    return token;
}

int main(int argc, char **argv)
{
    unsigned users = size_argument(argc, argv, "users", 45000);
    sgx_enclave_id_t enclave = create_enclave();

    double start = now_seconds();
    uint64_t checksum = 0;
    for (unsigned user = 0; user < users; user++) {
        char *token = issue_token(enclave, user);
        if (!token) {
            fprintf(stderr, "no token for user %u\n", user);
            return EXIT_FAILURE;
        }
        for (const char *digit = token; *digit; digit++)
            checksum = checksum * 31 + (uint64_t)*digit;
        free(token);
    }
    print_workload_time(start);

    printf("checksum of the tokens: %" PRIu64 "\n", checksum);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
