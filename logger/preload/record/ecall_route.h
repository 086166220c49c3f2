/* What an ecall's hook has to know. Finding it takes three tables in as many pages, which each
 * transition pushes out of the processor's caches, so a lane keeps its last answers. */
#pragma once

#include "call_sites.h"
#include "call_stream.h"
#include "enclaves.h"

/* Returns the ocall table that the runtime is to get in place of `original`. */
typedef const void *(*table_substitution)(struct enclave *enclave, const void *original);

/* Returns false if the ecall is only to pass through. `plain_ecall` is the runtime's function if no
 * feature takes part in the ecall, and otherwise NULL.
 */
bool ecall_route_find(struct ecall_route *route, uint64_t sgx_id, int index,
                      const void *ocall_table, const uintptr_t *return_slot,
                      table_substitution substitute, void *plain_ecall);

static ALWAYS_INLINE const struct known_ecall *known_ecall_of(const struct lane *lane, int index)
{
    const struct known_ecall *known = &lane->known_ecalls[(unsigned)index % KNOWN_ECALLS];
    __asm__("" : "+r"(known)); /* or the compiler works the address out again for each field */
    return known;
}

/* The caller checks the index. */
static ALWAYS_INLINE bool known_ecall_fits(const struct known_ecall *known, uint64_t sgx_id,
                                           const void *ocall_table, const uintptr_t *return_slot)
{
    return USUALLY(known->return_address == stack_word(return_slot)) &&
           USUALLY(known->caller == stack_word(return_slot + known->caller_distance)) &&
           USUALLY(known->sgx_id == sgx_id) && USUALLY(known->ocall_table == ocall_table);
}

static ALWAYS_INLINE bool ecall_route_recall(struct ecall_route *route, uint64_t sgx_id, int index,
                                             const void *ocall_table, const uintptr_t *return_slot)
{
    struct lane *lane = begin_writing_own_lane();
    if (RARELY(!lane))
        return false;
    const struct known_ecall *known = known_ecall_of(lane, index);
    bool is_same =
        USUALLY(known->index == index) && known_ecall_fits(known, sgx_id, ocall_table, return_slot);
    *route = known->route;
    end_writing(lane);
    return is_same;
}
