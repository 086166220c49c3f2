/* usage: app TRUSTED_WORKERS UNTRUSTED_WORKERS */
#include <sgx_uswitchless.h>
#include <stdatomic.h>
#include <unistd.h>

#include "../print.h"
#include "enclave_u.h"

enum { SL_INIT_SWITCHLESS = 2, SL_RUN_SWITCHLESS_TWORKER = 3 };

static atomic_int entries[4], events[2][4];

sgx_status_t sgx_ecall(const sgx_enclave_id_t id, const int index, const void *table, void *ms)
{
    entries[index]++;
    return ((__typeof__(&sgx_ecall))dlsym(RTLD_NEXT, "sgx_ecall"))(id, index, table, ms);
}

int ocall_on_worker(void)
{
    return gettid();
}

int ocall_ordinary(void)
{
    return gettid();
}

static void count_event(sgx_uswitchless_worker_type_t type, sgx_uswitchless_worker_event_t event,
                        const sgx_uswitchless_worker_stats_t *stats)
{
    (void)stats;
    events[type][event]++;
}

/* Any one call may fall back on a busy machine, so with workers it tries until one is served. */
static int is_served(sgx_status_t (*ecall)(sgx_enclave_id_t, int *), sgx_enclave_id_t enclave,
                     uint64_t workers)
{
    int thread = 0;
    do
        CHECK(ecall(enclave, &thread));
    while (workers && thread == gettid());
    return thread && thread != gettid();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    config.num_tworkers = strtoul(argv[1], NULL, 10);
    config.num_uworkers = strtoul(argv[2], NULL, 10);
    for (int event = 0; event < 4; event++)
        config.callback_func[event] = count_event;
    const void *settings[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config};
    char path[PATH_MAX];
    sgx_enclave_id_t enclave = 0;
    sgx_status_t status = sgx_create_enclave_ex(find_enclave(path), 1, NULL, NULL, &enclave, NULL,
                                                SGX_CREATE_ENCLAVE_EX_SWITCHLESS, settings);
    print("create", status);
    if (status != SGX_SUCCESS)
        return 0;

    print("initialised_by_create", entries[SL_INIT_SWITCHLESS]);
    print("ecall_served", is_served(ecall_on_worker, enclave, config.num_tworkers));
    print("ocall_served", is_served(ecall_ordinary, enclave, config.num_uworkers));
    CHECK(sgx_destroy_enclave(enclave));
    print("initialised", entries[SL_INIT_SWITCHLESS]);
    print("worker_entered", entries[SL_RUN_SWITCHLESS_TWORKER] > 0);
    print("switchless_through_sgx_ecall", entries[0]);
    const atomic_int *trusted = events[SGX_USWITCHLESS_WORKER_TYPE_TRUSTED];
    const atomic_int *untrusted = events[SGX_USWITCHLESS_WORKER_TYPE_UNTRUSTED];
    print("trusted_exits", trusted[SGX_USWITCHLESS_WORKER_EVENT_EXIT]);
    print("untrusted_exits", untrusted[SGX_USWITCHLESS_WORKER_EVENT_EXIT]);
    print("ecall_misses", trusted[SGX_USWITCHLESS_WORKER_EVENT_MISS]);
    print("ocall_misses", untrusted[SGX_USWITCHLESS_WORKER_EVENT_MISS]);
    return 0;
}
