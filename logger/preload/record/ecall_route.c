#include "ecall_route.h"

#include "process.h"

bool ecall_route_find(struct ecall_route *route, uint64_t sgx_id, int index,
                      const void *ocall_table, const uintptr_t *return_slot,
                      table_substitution substitute, void *plain_ecall)
{
    uint32_t generation = known_ecall_generation;
    struct enclave *enclave = enclave_find(sgx_id);
    if (!enclave && process_start(true))
        enclave = enclave_add_unseen(sgx_id);
    if (!enclave)
        return false;
    *route = (struct ecall_route){substitute(enclave, ocall_table), enclave->entry, 0};
    if (!session)
        return true;
    route->site_entry = call_site_of_ecall(return_slot, index);

    struct lane *lane = thread_own_lane();
    const struct call_site *site = call_site_find(stack_word(return_slot), index);
    if (lane && !lane->is_writing && site) {
        begin_writing(lane);
        lane->known_ecalls[(unsigned)index % KNOWN_ECALLS] = (struct known_ecall){
            .return_address = stack_word(return_slot),
            .caller = stack_word(return_slot + site->caller_distance),
            .sgx_id = sgx_id,
            .ocall_table = ocall_table,
            .route = *route,
            .caller_distance = (uint32_t)site->caller_distance,
            .index = index,
            .plain_index =
                plain_ecall && route->enclave_entry && route->site_entry ? index : ~index,
        };
        if (plain_ecall)
            lane->plain_ecall = plain_ecall;
        atomic_thread_fence(memory_order_seq_cst);
        if (generation != known_ecall_generation) /* the lanes were told while we looked */
            lane->known_ecalls[(unsigned)index % KNOWN_ECALLS].return_address = 0;
        end_writing(lane);
    }
    return true;
}
