/* app SCENARIO CALLS NUMBER, where NUMBER is a file's cache in KiB or a task's steps. */
#include "enclave_u.h"
#include "host.h"

enum { RECORDS = 12000, READS_PER_CHANGE = 5 };

static int call_once(sgx_enclave_id_t enclave, const char *scenario, int turn, int number)
{
    int failed = 0, record = (int)(random() % RECORDS);
    if (!strcmp(scenario, "fork"))
        CHECK(ecall_fork_and_join(enclave, number));
    else if (!strcmp(scenario, "pool"))
        CHECK(ecall_hand_to_pool(enclave, number));
    else if (!strcmp(scenario, "hash"))
        CHECK(ecall_hash(enclave, &failed));
    else if (!strcmp(scenario, "reopen"))
        CHECK(ecall_reopen_and_look_up(enclave, &failed, record));
    else if (!strcmp(scenario, "flush") || !strcmp(scenario, "write"))
        CHECK(ecall_change(enclave, &failed, record, !strcmp(scenario, "flush")));
    else if (!strcmp(scenario, "mix") && turn % READS_PER_CHANGE == 0)
        CHECK(ecall_change(enclave, &failed, record, 0));
    else
        CHECK(ecall_look_up(enclave, &failed, record));
    return failed;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    int calls = (int)strtol(argv[2], NULL, 10), number = (int)strtol(argv[3], NULL, 10);
    int failed = 0;
    sgx_enclave_id_t enclave = create_enclave();
    if (!strstr("fork pool hash", argv[1]))
        CHECK(ecall_fill(enclave, &failed, RECORDS, number));
    double start = now_seconds();
    for (int turn = 0; turn < calls && !failed; turn++)
        failed = call_once(enclave, argv[1], turn, number);
    print_workload_time(start);
    if (!failed)
        CHECK(ecall_finish(enclave, &failed));
    CHECK(sgx_destroy_enclave(enclave));
    return failed;
}
