/* Metrics-only mode: calls are counted in a shared file of fixed size, and nothing is recorded.
 * No collector runs beside the program, so nothing can fall behind it. */
#include "base/clock.h"
#include "base/confinement.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/warning.h"
#include "call_names.h"
#include "counter_table.h"
#include "record/feature.h"

#define STRIPES 8

/* A forked child starts with its parent's. */
static struct counter_table *table;

/* When this process chose its table. A forked child finds it 0, and so chooses anew. */
static _Atomic uint64_t *chosen_ns;

static PER_THREAD uint32_t thread_number;
static PER_THREAD uint32_t latest_slot_number;

static bool start(void)
{
    if (!options_get()->metrics_only)
        return false;
    long error = -ENOMEM;
    if ((chosen_ns = fork_wiped_allocate(sizeof *chosen_ns)) && call_names_start())
        table = counter_table_create(&error);
    if (table)
        *chosen_ns = monotonic_ns();
    else
        WARN("no metrics: cannot write to ", options_get()->metrics_folder, ": ",
             warning_reason(error), "; choose another folder with SGXPERF_METRICS_DIR");
    return table;
}

/* A file of its own shows a child under its own pid and name. Under seccomp the attempt to make one
 * could kill it; then, and if the attempt fails, it counts in its parent's. */
static void choose_table_in_child(void)
{
    uint64_t signal_mask = lock_enter(process_lock);
    if (!*chosen_ns) {
        struct counter_table *own =
            confinement_is_possible() ? NULL : counter_table_create(&(long){0});
        if (own) {
            counter_table_leave(table);
            table = own;
        }
        *chosen_ns = monotonic_ns();
    }
    thread_number = 0;
    lock_leave(process_lock, signal_mask);
}

static unsigned bucket_of(uint64_t duration_ns)
{
    if (duration_ns <= (uint64_t)1 << FIRST_BUCKET_BITS)
        return 0;
    unsigned bucket = 64 - (unsigned)__builtin_clzll(duration_ns - 1) - FIRST_BUCKET_BITS;
    return bucket < BUCKET_COUNT ? bucket : BUCKET_COUNT - 1;
}

static uint32_t count_and_time(struct call *call)
{
    if (RARELY(!*chosen_ns))
        choose_table_in_child();
    if (RARELY(!thread_number))
        thread_number = ++table->thread_count;
    struct counter_key key = {(uint16_t)call->enclave_entry, call->is_ocall,
                              thread_number % STRIPES, (int32_t)call->index, 0};
    uint32_t number = latest_slot_number = counter_table_count(table, key);
    if (RARELY(!number))
        return call_proceed(call);
    struct counter_slot *slot = &table->file->slots[number - 1];
    if (call->is_ocall && call->is_served)
        slot->served++;

    uint64_t start_ns = monotonic_ns();
    uint32_t status = call_proceed(call);
    uint64_t duration_ns = monotonic_ns() - start_ns;
    /* An ocall can fork, and then the call is the parent's to count. */
    if (RARELY(!*chosen_ns || start_ns < *chosen_ns))
        return status;
    slot->total_ns += duration_ns;
    slot->buckets[bucket_of(duration_ns)]++;
    if (!call->is_ocall && call->is_served)
        slot->served++;
    if (RARELY(status))
        counter_table_count(table,
                            (struct counter_key){key.enclave, key.is_ocall, 0, key.index, status});
    return status;
}

static void count_sleep(void)
{
    if (*chosen_ns && latest_slot_number)
        table->file->slots[latest_slot_number - 1].sleeps++;
}

const struct feature counters_feature = {
    .start = start,
    .wrap_ecall = count_and_time,
    .wrap_ocall = count_and_time,
    .ocall_sleeps = count_sleep,
    .enclave_creating = call_names_add_enclave,
    .ocall_table_met = call_names_add_ocalls,
};
