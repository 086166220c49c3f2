/* `app on|off`: makes switchless calls, and prints how many were served by its own count. */
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>
#include <sgx_uswitchless.h>

#define CALLS 200

static pthread_t main_thread;
static _Atomic int served_ocall_count;
static _Atomic int missed_ecall_count;

void ocall_quick(void)
{
    served_ocall_count += !pthread_equal(pthread_self(), main_thread);
}

static void count_miss(sgx_uswitchless_worker_type_t type, sgx_uswitchless_worker_event_t event,
                       const sgx_uswitchless_worker_stats_t *statistics)
{
    (void)event;
    (void)statistics;
    missed_ecall_count += type == SGX_USWITCHLESS_WORKER_TYPE_TRUSTED;
}

int main(int argc, char **argv)
{
    int is_on = argc > 1 && strcmp(argv[1], "on") == 0;
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    config.callback_func[SGX_USWITCHLESS_WORKER_EVENT_MISS] = count_miss;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] =
                                    is_on ? &config : NULL};
    char path[PATH_MAX];
    sgx_enclave_id_t enclave = 0;
    main_thread = pthread_self();
    CHECK(sgx_create_enclave_ex(find_enclave(path), 1, NULL, NULL, &enclave, NULL,
                                is_on ? SGX_CREATE_ENCLAVE_EX_SWITCHLESS : 0, features));

    /* However busy the machine, it goes on until workers have served some of each. */
    int rounds = 0;
    do {
        rounds++;
        CHECK(ecall_make_ocalls(enclave, CALLS));
        for (int i = 0; i < CALLS; i++)
            CHECK(ecall_quick(enclave));
    } while (is_on && (!served_ocall_count || missed_ecall_count == rounds * CALLS));
    CHECK(sgx_destroy_enclave(enclave));
    printf("%d %d %d\n", rounds * CALLS, is_on ? rounds * CALLS - missed_ecall_count : 0,
           served_ocall_count);
    return 0;
}
