/* The workers of switchless calls. As in the SDK since 2.8, this is linked into the application. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "entry.h"
#include "switchless_interface.h"
#include "task_pool.h"

enum { DEFAULT_RETRIES = 20000, MAX_POOL_QWORDS = 8, MAX_WORKERS = 4096, SLEEP_POLL_US = 50 };

/* The application's generated bridges define these. */
sgx_status_t sl_init_switchless(sgx_enclave_id_t id, sgx_status_t *result, void *pools);
sgx_status_t sl_run_switchless_tworker(sgx_enclave_id_t id, sgx_status_t *result);

struct workers {
    struct task_pools pools;
    sgx_uswitchless_config_t config;
    sgx_enclave_id_t id;
    const struct ocall_table *_Atomic ocall_table; /* NULL until the enclave knows the pools */
    size_t thread_count;
    pthread_t threads[];
};

static void notify(struct workers *workers, struct task_pool *pool,
                   sgx_uswitchless_worker_event_t event)
{
    sgx_uswitchless_worker_callback_t callback = workers->config.callback_func[event];
    bool trusted = pool == &workers->pools.ecalls;
    if (callback)
        callback(trusted ? SGX_USWITCHLESS_WORKER_TYPE_TRUSTED
                         : SGX_USWITCHLESS_WORKER_TYPE_UNTRUSTED,
                 event, &pool->stats);
}

static sgx_status_t run_ocall(const void *context, unsigned index, void *ms)
{
    const struct ocall_table *table = context;
    return index < table->count ? table->bridges[index](ms) : SGX_ERROR_INVALID_FUNCTION;
}

/* Sleep is a slow poll, because code in the enclave cannot make the system call that would end it.
 */
static void *work(struct workers *workers, struct task_pool *pool)
{
    notify(workers, pool, SGX_USWITCHLESS_WORKER_EVENT_START);
    while (!workers->ocall_table && !pool->stopping)
        usleep(SLEEP_POLL_US);
    while (!pool->stopping) {
        if (pool == &workers->pools.ecalls)
            sl_run_switchless_tworker(workers->id, NULL);
        else
            task_pool_serve(pool, run_ocall, workers->ocall_table);
        unsigned posted = pool->posted;
        if (!pool->stopping)
            notify(workers, pool, SGX_USWITCHLESS_WORKER_EVENT_IDLE);
        while (pool->posted == posted && !task_pool_has_work(pool) && !pool->stopping)
            usleep(SLEEP_POLL_US);
    }
    notify(workers, pool, SGX_USWITCHLESS_WORKER_EVENT_EXIT);
    return NULL;
}

static void *trusted_worker(void *workers)
{
    return work(workers, &((struct workers *)workers)->pools.ecalls);
}

static void *untrusted_worker(void *workers)
{
    return work(workers, &((struct workers *)workers)->pools.ocalls);
}

static sgx_status_t destroy(void *handle)
{
    struct workers *workers = handle;
    workers->pools.ecalls.stopping = true;
    workers->pools.ocalls.stopping = true;
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    free(workers);
    return SGX_SUCCESS;
}

static bool start_pool(struct workers *workers, struct task_pool *pool, uint64_t count,
                       void *(*worker)(void *))
{
    const sgx_uswitchless_config_t *config = &workers->config;
    pool->workers = count;
    pool->retries_before_fallback = config->retries_before_fallback ?: DEFAULT_RETRIES;
    pool->retries_before_sleep = config->retries_before_sleep ?: DEFAULT_RETRIES;
    for (; count; count--, workers->thread_count++)
        if (pthread_create(&workers->threads[workers->thread_count], NULL, worker, workers) != 0)
            return false;
    return true;
}

static sgx_status_t init(sgx_enclave_id_t id, const void *settings, void **handle)
{
    const sgx_uswitchless_config_t *config = settings;
    uint64_t count = config->num_tworkers + config->num_uworkers;
    if (!count || config->num_tworkers > MAX_WORKERS || config->num_uworkers > MAX_WORKERS ||
        config->switchless_calls_pool_size_qwords > MAX_POOL_QWORDS)
        return SGX_ERROR_INVALID_PARAMETER;
    struct workers *workers = calloc(1, sizeof *workers + count * sizeof(pthread_t));
    if (!workers)
        return SGX_ERROR_OUT_OF_MEMORY;
    workers->config = *config;
    workers->id = id;
    if (!start_pool(workers, &workers->pools.ocalls, config->num_uworkers, untrusted_worker) ||
        !start_pool(workers, &workers->pools.ecalls, config->num_tworkers, trusted_worker)) {
        destroy(workers);
        return SGX_ERROR_UNEXPECTED;
    }
    *handle = workers;
    return SGX_SUCCESS;
}

static sgx_status_t on_first_ecall(void *handle, sgx_enclave_id_t id, const void *ocall_table)
{
    struct workers *workers = handle;
    sgx_status_t status = sl_init_switchless(id, NULL, &workers->pools);
    if (status == SGX_SUCCESS)
        workers->ocall_table = ocall_table;
    return status;
}

static sgx_status_t ecall(void *handle, unsigned index, void *ms, int *need_fallback)
{
    struct workers *workers = handle;
    struct task_pool *pool = &workers->pools.ecalls;
    sgx_status_t status = SGX_ERROR_BUSY;
    *need_fallback =
        !(workers->ocall_table ? task_pool_call(pool, index, ms, &status) : task_pool_miss(pool));
    if (*need_fallback)
        notify(workers, pool, SGX_USWITCHLESS_WORKER_EVENT_MISS);
    return status;
}

/* The runtime calls this before every ordinary ocall, fallback or not. */
static void ocall_fallback(void *handle)
{
    struct workers *workers = handle;
    if (atomic_exchange(&workers->pools.ocalls.unreported_miss, false))
        notify(workers, &workers->pools.ocalls, SGX_USWITCHLESS_WORKER_EVENT_MISS);
}

__attribute__((constructor)) static void register_with_runtime(void)
{
    static const struct switchless_interface functions = {init, ecall, destroy, ocall_fallback,
                                                          on_first_ecall};
    sgx_set_switchless_itf(&functions);
}
