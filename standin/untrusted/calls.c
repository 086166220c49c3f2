/* Ecalls, and the ocalls that come back from them. */
#include <setjmp.h>

#include "enclave.h"
#include "sgx_edger8r.h"
#include "transition.h"

struct call {
    struct entry entry; /* first, so that an ocall finds the rest */
    struct enclave *enclave;
    jmp_buf on_loss;
};

static bool step_inside(struct enclave *enclave)
{
    pthread_rwlock_rdlock(&enclave->inside);
    if (!enclave->destroyed)
        return true;
    pthread_rwlock_unlock(&enclave->inside);
    return false;
}

static sgx_status_t run_ocall(struct entry *entry, unsigned index, void *ms)
{
    uint64_t deadline_ns = crossing_begin();
    struct call *call = (struct call *)entry;
    struct enclave *enclave = call->enclave;
    const struct ocall_table *table = enclave->ocall_table;
    if (!table || index >= (uint32_t)table->count)
        return SGX_ERROR_INVALID_FUNCTION;
    void *switchless = enclave->switchless;
    if (switchless)
        switchless_interface.ocall_fallback(switchless);
    pthread_rwlock_unlock(&enclave->inside);
    crossing_finish(deadline_ns);

    sgx_status_t status = table->bridges[index](ms);

    deadline_ns = crossing_begin();
    /* The code that we would return to is no longer mapped. */
    if (!step_inside(enclave))
        _longjmp(call->on_loss, 1);
    crossing_finish(deadline_ns);
    return status;
}

/* Moves `*deadline_ns` from the end of the way in to the end of the way out. */
static sgx_status_t enter(struct call *call, uint64_t *deadline_ns)
{
    if (!step_inside(call->enclave))
        return SGX_ERROR_ENCLAVE_LOST;
    if (_setjmp(call->on_loss))
        return SGX_ERROR_ENCLAVE_LOST;
    crossing_finish(*deadline_ns);
    sgx_status_t status = call->enclave->image.enter(&call->entry);
    *deadline_ns = crossing_begin();
    pthread_rwlock_unlock(&call->enclave->inside);
    return status;
}

static sgx_status_t ordinary_ecall(struct enclave *enclave, unsigned index, const void *table,
                                   void *ms, uint64_t *deadline_ns)
{
    struct slot *slot = slot_acquire(enclave);
    if (!slot) {
        *deadline_ns = 0;
        return SGX_ERROR_OUT_OF_TCS;
    }
    /* As in the SDK since 2.8, the first table is kept and later ones are ignored. */
    const struct ocall_table *none = NULL;
    atomic_compare_exchange_strong(&enclave->ocall_table, &none, table);
    const struct enclave_layout *layout = &enclave->image.layout;
    size_t slot_number = (size_t)(slot - enclave->slots);
    struct call call = {
        .entry = {.slot = slot_number,
                  .tcs = layout->tcs + slot_number * layout->slot_size,
                  .index = index,
                  .ms = ms,
                  .ocall = run_ocall},
        .enclave = enclave,
    };
    sgx_status_t status = enter(&call, deadline_ns);
    slot->open_ecalls--;
    return status;
}

static sgx_status_t ecall(sgx_enclave_id_t id, int index, const void *table, void *ms,
                          bool try_switchless)
{
    uint64_t deadline_ns = crossing_begin();
    if (index < 0)
        return SGX_ERROR_INVALID_FUNCTION;
    struct enclave *enclave = enclave_by_id(id);
    if (!enclave)
        return SGX_ERROR_INVALID_ENCLAVE_ID;

    sgx_status_t status = SGX_ERROR_ENCLAVE_LOST;
    int need_entry = !enclave_is_inherited(enclave);
    void *switchless = need_entry ? enclave->switchless : NULL;
    if (switchless) {
        if (table && !atomic_exchange(&enclave->switchless_started, true))
            switchless_interface.on_first_ecall(switchless, id, table);
        if (try_switchless) {
            need_entry = 0;
            status = switchless_interface.ecall(switchless, (unsigned)index, ms, &need_entry);
        }
        deadline_ns = crossing_begin();
    }
    if (need_entry)
        status = ordinary_ecall(enclave, (unsigned)index, table, ms, &deadline_ns);
    enclave_release(enclave);
    if (need_entry)
        crossing_finish(deadline_ns);
    return status;
}

EXPORT sgx_status_t sgx_ecall(sgx_enclave_id_t id, int index, const void *ocall_table, void *ms)
{
    return ecall(id, index, ocall_table, ms, false);
}

EXPORT sgx_status_t sgx_ecall_switchless(sgx_enclave_id_t id, int index, const void *ocall_table,
                                         void *ms)
{
    return ecall(id, index, ocall_table, ms, true);
}
