/* What the trace says of each call. */
#include "scenario.h"

SCENARIO(usual)
{
    create_and_call();
    puts("done");
    CHECK(sgx_destroy_enclave(enclave));
}

SCENARIO(no_enclave)
{
    puts("done");
}

SCENARIO(nest)
{
    enclave = create_enclave();
    CHECK(ecall_nest(enclave, number));
}

SCENARIO(many)
{
    enclave = create_enclave();
    for (int i = 0; i < number; i++)
        CHECK(ecall_tick(enclave, 1));
    puts("done");
}

SCENARIO(many_then_meet)
{
    create_and_call();
    meet_test();
    for (int i = 0; i < number; i++)
        CHECK(ecall_tick(enclave, 1));
    meet_test();
}

SCENARIO(meet_then_call)
{
    enclave = create_enclave();
    meet_test();
    make_usual_calls();
}

/* The wrapper of ecall_empty jumps to sgx_ecall; that of ecall_add calls it. */
SCENARIO(sites)
{
    int sum = 0;
    enclave = create_enclave();
    for (int i = 0; i < 3; i++) {
        CHECK(ecall_empty(enclave));           /* site: ecall_empty */
        CHECK(ecall_add(enclave, &sum, i, 1)); /* site: ecall_add */
        CHECK(ecall_add(enclave, &sum, i, 2)); /* site: ecall_add */
    }
}

static void call_private(void)
{
    CHECK(ecall_private(enclave));
}

sgx_status_t sgx_ecall(sgx_enclave_id_t, int index, const void *ocall_table, void *marshalled);

SCENARIO(failures)
{
    create_and_call();
    run_in_ocall(call_private);
    EXPECT(ecall_private(enclave) == SGX_ERROR_ECALL_NOT_ALLOWED);
    EXPECT(sgx_ecall(enclave, 0x7fffffff, NULL, NULL) == SGX_ERROR_INVALID_FUNCTION);
    CHECK(sgx_destroy_enclave(enclave));
    EXPECT(ecall_empty(enclave) == SGX_ERROR_INVALID_ENCLAVE_ID);
    EXPECT(sgx_create_enclave("missing.so", 1, FRESH_TOKEN, &enclave, NULL) != SGX_SUCCESS);
}

static long long monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Prints the clock before and after each call, with pauses of every length between. */
SCENARIO(clock)
{
    create_and_call();
    for (int i = 0; i < 300; i++) {
        long long before_ns = monotonic_ns();
        CHECK(ecall_empty(enclave));
        printf("%lld %lld\n", before_ns, monotonic_ns());
        usleep(i % 10 * 100);
    }
}

static void check_errno_inside(void)
{
    EXPECT(errno == EDOM);
    errno = ERANGE;
}

/* Enough calls to cross several buffers. The runtime itself may change errno while it creates. */
SCENARIO(errno_kept)
{
    enclave = create_enclave();
    for (int i = 0; i < number; i++) {
        errno = EDOM;
        run_in_ocall(check_errno_inside);
        EXPECT(errno == ERANGE);
    }
}

SCENARIO(show_process)
{
    create_and_call();
    EXPECT(dup(0) == 3);
    char line[PATH_MAX];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        fputs(line, stdout);
}
