/* Metrics-only mode: calls are counted in a shared file of fixed size, and nothing is recorded.
 * No collector runs beside the program, so nothing can fall behind it. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/options.h"
#include "call_names.h"
#include "counter_file.h"
#include "record/feature.h"

#define STRIPES 8
/* The other slots are kept for functions that have none yet. */
#define MOST_SLOTS_WITH_STRIPES 1024
#define INDEX_BITS 14 /* twice the slots, so a search always ends */

/* A forked child finds this zeroed, and so makes a file of its own. */
static struct counters {
    struct counter_file *_Atomic file; /* NULL before the first call, or if it could not be made */
    _Atomic bool has_tried_file;
    _Atomic bool is_full;
    _Atomic uint16_t slot_numbers[1 << INDEX_BITS]; /* a hash table; they count from 1 */
} * counters;

static PER_THREAD uint32_t thread_number;
static PER_THREAD uint32_t latest_slot_number;

static bool start(void)
{
    return options_get()->metrics_only && (counters = fork_wiped_allocate(sizeof *counters));
}

static bool create_file(void)
{
    if (!counters->has_tried_file) {
        uint64_t signal_mask = lock_enter(process_lock);
        if (!counters->has_tried_file)
            counters->file = counter_file_create();
        counters->has_tried_file = true;
        lock_leave(process_lock, signal_mask);
    }
    return counters->file;
}

struct search {
    _Atomic uint16_t *place; /* where the key's slot number is, or would be put */
    uint32_t slot_number;    /* as it was read: another thread may fill an empty place at once */
};

static struct search search_for(struct counter_key key)
{
    uint64_t mixed = ((uint64_t)key.enclave << 48 | (uint64_t)key.is_ocall << 40 |
                      (uint64_t)key.stripe << 32 | (uint32_t)key.index) +
                     ((uint64_t)key.status << 16);
    for (uint64_t position = mixed * 0x9e3779b97f4a7c15 >> (64 - INDEX_BITS);; position++) {
        _Atomic uint16_t *place = &counters->slot_numbers[position % (1 << INDEX_BITS)];
        uint16_t number = *place;
        if (!number)
            return (struct search){place, number};
        const struct counter_key *found = &counters->file->slots[number - 1].key;
        if (found->enclave == key.enclave && found->is_ocall == key.is_ocall &&
            found->stripe == key.stripe && found->index == key.index && found->status == key.status)
            return (struct search){place, number};
    }
}

static uint32_t add_slot(struct counter_key key)
{
    struct counter_file *file = counters->file;
    uint64_t signal_mask = lock_enter(process_lock);
    _Atomic uint16_t *place = search_for(key).place;
    uint32_t count = file->header.slot_count;
    if (!*place && (count >= MOST_COUNTER_SLOTS || !counter_file_claim(&file->slots[count]))) {
        counters->is_full = count >= MOST_COUNTER_SLOTS;
    } else if (!*place) {
        file->slots[count].key = key;
        call_names_label(&file->slots[count]);
        file->header.slot_count = count + 1;
        *place = (uint16_t)(count + 1);
    }
    uint32_t number = *place;
    lock_leave(process_lock, signal_mask);
    return number;
}

/* Counts a call under `key`. Returns its slot's number, or 0. */
static uint32_t count_call(struct counter_key key)
{
    uint32_t number = search_for(key).slot_number;
    if (RARELY(!number) && counters->file->header.slot_count >= MOST_SLOTS_WITH_STRIPES) {
        key.stripe = 0;
        number = search_for(key).slot_number;
    }
    if (RARELY(!number) && !counters->is_full)
        number = add_slot(key);
    if (USUALLY(number))
        counters->file->slots[number - 1].calls++;
    else
        counters->file->header.uncounted_calls++;
    return number;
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
    static _Atomic uint32_t thread_count;
    latest_slot_number = 0;
    if (RARELY(!counters->file) && !create_file())
        return call_proceed(call);
    if (RARELY(!thread_number))
        thread_number = ++thread_count;
    struct counter_key key = {(uint16_t)call->enclave_entry, call->is_ocall,
                              thread_number % STRIPES, (int32_t)call->index, 0};
    uint32_t number = latest_slot_number = count_call(key);
    if (RARELY(!number))
        return call_proceed(call);
    struct counter_slot *slot = &counters->file->slots[number - 1];
    if (call->is_ocall && call->is_served)
        slot->served++;

    uint64_t start_ns = monotonic_ns();
    uint32_t status = call_proceed(call);
    uint64_t duration_ns = monotonic_ns() - start_ns;
    /* The slot may lie in another process's file, because an ocall can fork. */
    const struct counter_file *file = counters->file;
    if (RARELY(!file || start_ns < file->header.created_ns))
        return status;
    slot->total_ns += duration_ns;
    slot->buckets[bucket_of(duration_ns)]++;
    if (!call->is_ocall && call->is_served)
        slot->served++;
    if (RARELY(status))
        count_call((struct counter_key){key.enclave, key.is_ocall, 0, key.index, status});
    return status;
}

static void count_sleep(void)
{
    if (counters->file && latest_slot_number)
        counters->file->slots[latest_slot_number - 1].sleeps++;
}

const struct feature counters_feature = {
    .start = start,
    .wrap_ecall = count_and_time,
    .wrap_ocall = count_and_time,
    .ocall_sleeps = count_sleep,
    .enclave_creating = call_names_add_enclave,
    .ocall_table_met = call_names_add_ocalls,
};
