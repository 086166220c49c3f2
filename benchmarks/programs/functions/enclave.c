#include "enclave_t.h"
#include "work.h"

uint64_t ecall_work(uint64_t rounds, uint64_t steps)
{
    return work(rounds, steps);
}
