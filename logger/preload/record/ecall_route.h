/* What an ecall's hook has to know. Finding it takes three tables in as many pages, which each
 * transition pushes out of the processor's caches, so a lane keeps its last answers. */
#pragma once

#include "call_sites.h"
#include "call_stream.h"
#include "enclaves.h"

/* Returns the ocall table that the runtime is to get in place of `original`. */
typedef const void *(*table_substitution)(struct enclave *enclave, const void *original);

/* Returns false if the ecall is only to pass through. */
bool ecall_route_find(struct ecall_route *route, uint64_t sgx_id, int index,
                      const void *ocall_table, const uintptr_t *return_slot,
                      table_substitution substitute);

static ALWAYS_INLINE bool ecall_route_recall(struct ecall_route *route, uint64_t sgx_id, int index,
                                             const void *ocall_table, const uintptr_t *return_slot)
{
    struct lane *lane = thread_own_lane();
    if (RARELY(!lane) || RARELY(lane->is_writing))
        return false;
    begin_writing(lane);
    const struct known_ecall *known = &lane->known_ecalls[(unsigned)index % KNOWN_ECALLS];
    bool is_same = USUALLY(known->return_address == stack_word(return_slot)) &&
                   USUALLY(known->caller == stack_word(return_slot + known->caller_distance)) &&
                   USUALLY(known->sgx_id == sgx_id) && USUALLY(known->index == index) &&
                   USUALLY(known->ocall_table == ocall_table) &&
                   USUALLY(known->generation == known_ecall_generation);
    *route = known->route;
    end_writing(lane);
    return is_same;
}
