/* The enclave's half of switchless calls. */
#include "sgx_edger8r.h"
#include "task_pool.h"
#include "trusted.h"

static struct task_pools *_Atomic pools;

sgx_status_t sl_init_switchless(void *host_pools)
{
    pools = host_pools;
    return SGX_SUCCESS;
}

static sgx_status_t run_ecall(const void *unused, unsigned index, void *ms)
{
    (void)unused;
    if (index >= g_ecall_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    if (g_ecall_table.ecalls[index].is_private || !g_ecall_table.ecalls[index].is_switchless)
        return SGX_ERROR_ECALL_NOT_ALLOWED;
    return g_ecall_table.ecalls[index].bridge(ms);
}

sgx_status_t sl_run_switchless_tworker(void)
{
    if (!pools)
        return SGX_ERROR_UNEXPECTED;
    task_pool_serve(&pools->ecalls, run_ecall, NULL);
    return SGX_SUCCESS;
}

sgx_status_t sgx_ocall_switchless(unsigned index, void *ms)
{
    sgx_status_t status = SGX_SUCCESS;
    if (pools && task_pool_call(&pools->ocalls, index, ms, &status))
        return status;
    return sgx_ocall(index, ms);
}
