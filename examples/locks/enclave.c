/* Threads open ballots on their own, then add each to one shared tally. */
#include <sgx_thread.h>
#include <string.h>

#include "enclave_t.h"
#include "mix.h"

enum { CANDIDATES = 4, OPENING_ROUNDS = 100, AUDIT_ROUNDS = 25 };

static sgx_thread_mutex_t tally_mutex = SGX_THREAD_MUTEX_INITIALIZER;
static uint64_t tally[CANDIDATES];
static uint64_t audit_chain[CANDIDATES];

static uint64_t mix_repeatedly(uint64_t value, int rounds)
{
    while (rounds--)
        value = mix(value);
    return value;
}

static void lock_tally(void)
{
    sgx_thread_mutex_lock(&tally_mutex);
}

void ecall_count_votes(uint64_t first_ballot, uint64_t ballots)
{
    for (uint64_t ballot = first_ballot; ballot < first_ballot + ballots; ballot++) {
        uint64_t candidate = mix_repeatedly(ballot, OPENING_ROUNDS) % CANDIDATES;
        lock_tally();
        tally[candidate]++;
        audit_chain[candidate] = mix_repeatedly(audit_chain[candidate], AUDIT_ROUNDS);
        sgx_thread_mutex_unlock(&tally_mutex);
    }
}

void ecall_read_tally(uint64_t votes[CANDIDATES])
{
    if (!votes)
        return;
    lock_tally();
    memcpy(votes, tally, sizeof tally);
    sgx_thread_mutex_unlock(&tally_mutex);
}
