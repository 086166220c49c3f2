/* The settings of switchless calls, for sgx_create_enclave_ex. */
#ifndef STANDIN_SGX_USWITCHLESS_H
#define STANDIN_SGX_USWITCHLESS_H

#include <stdint.h>

typedef enum {
    SGX_USWITCHLESS_WORKER_TYPE_UNTRUSTED,
    SGX_USWITCHLESS_WORKER_TYPE_TRUSTED,
} sgx_uswitchless_worker_type_t;

typedef enum {
    SGX_USWITCHLESS_WORKER_EVENT_START,
    SGX_USWITCHLESS_WORKER_EVENT_IDLE,
    SGX_USWITCHLESS_WORKER_EVENT_MISS,
    SGX_USWITCHLESS_WORKER_EVENT_EXIT,
} sgx_uswitchless_worker_event_t;

typedef struct {
    uint64_t processed;
    uint64_t missed;
} sgx_uswitchless_worker_stats_t;

typedef void (*sgx_uswitchless_worker_callback_t)(sgx_uswitchless_worker_type_t,
                                                  sgx_uswitchless_worker_event_t,
                                                  const sgx_uswitchless_worker_stats_t *);

/* A zero for either number of retries means 20000. */
typedef struct {
    uint64_t switchless_calls_pool_size_qwords;
    uint64_t num_uworkers;
    uint64_t num_tworkers;
    uint64_t retries_before_fallback;
    uint64_t retries_before_sleep;
    sgx_uswitchless_worker_callback_t callback_func[4];
} sgx_uswitchless_config_t;

/* clang-format off */
#define SGX_USWITCHLESS_CONFIG_INITIALIZER {0, 1, 1, 0, 0, {0}}
/* clang-format on */

#endif
