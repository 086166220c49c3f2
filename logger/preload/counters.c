#include "counters.h"

#include "call_names.h"
#include "counter_file.h"
#include "kernel.h"
#include "process.h"

#define STRIPES 8
/* The other slots are kept for functions that have none yet. */
#define MOST_SLOTS_WITH_STRIPES 1024
#define INDEX_BITS 14 /* twice the slots, so a search always ends */

struct counters {
    struct counter_file *file; /* NULL if it could not be made */
    _Atomic bool is_full;
    _Atomic uint16_t slot_numbers[1 << INDEX_BITS]; /* a hash table; they count from 1 */
};

bool is_metrics_only;

static PER_THREAD uint32_t thread_number;
static PER_THREAD uint32_t latest_slot_number;

static struct counters *start_counting(void)
{
    uint64_t signal_mask = process_lock();
    struct counters *fresh = process->counters ? NULL : kernel_allocate(sizeof *fresh);
    if (fresh) {
        KERNEL(SYS_madvise, fresh, sizeof *fresh, MADV_DONTFORK);
        fresh->file = counter_file_create();
        process->counters = fresh;
    }
    process_unlock(signal_mask);
    return process->counters;
}

struct search {
    _Atomic uint16_t *place; /* where the key's slot number is, or would be put */
    uint32_t slot_number;    /* as it was read: another thread may fill an empty place at once */
};

static struct search search_for(struct counters *counters, struct counter_key key)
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

static uint32_t add_slot(struct counters *counters, struct counter_key key)
{
    struct counter_file *file = counters->file;
    uint64_t signal_mask = process_lock();
    _Atomic uint16_t *place = search_for(counters, key).place;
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
    process_unlock(signal_mask);
    return number;
}

/* Counts a call under `key`. Returns its slot's number, or 0. */
static uint32_t count_call(struct counters *counters, struct counter_key key)
{
    uint32_t number = search_for(counters, key).slot_number;
    if (RARELY(!number) && counters->file->header.slot_count >= MOST_SLOTS_WITH_STRIPES) {
        key.stripe = 0;
        number = search_for(counters, key).slot_number;
    }
    if (RARELY(!number) && !counters->is_full)
        number = add_slot(counters, key);
    if (USUALLY(number))
        counters->file->slots[number - 1].calls++;
    else
        counters->file->header.uncounted_calls++;
    return number;
}

void counters_begin_call(struct open_call *call, enum record_type type, uint32_t enclave,
                         uint32_t index)
{
    static _Atomic uint32_t thread_count;
    struct counters *counters = USUALLY(process->counters) ? process->counters : start_counting();
    latest_slot_number = 0;
    if (!counters || !counters->file)
        return;
    if (RARELY(!thread_number))
        thread_number = ++thread_count;
    struct counter_key key = {.enclave = (uint16_t)enclave,
                              .is_ocall = type == RECORD_OCALL || type == RECORD_OCALL_SERVED,
                              .stripe = thread_number % STRIPES,
                              .index = (int32_t)index};
    uint32_t number = count_call(counters, key);
    if (number && type == RECORD_OCALL_SERVED)
        counters->file->slots[number - 1].served++;
    call->slot_number = latest_slot_number = number;
    call->start_ns = monotonic_ns();
}

static unsigned bucket_of(uint64_t duration_ns)
{
    if (duration_ns <= (uint64_t)1 << FIRST_BUCKET_BITS)
        return 0;
    unsigned bucket = 64 - (unsigned)__builtin_clzll(duration_ns - 1) - FIRST_BUCKET_BITS;
    return bucket < BUCKET_COUNT ? bucket : BUCKET_COUNT - 1;
}

void counters_end_call(const struct open_call *call, enum record_type type, uint32_t status)
{
    uint64_t duration_ns = monotonic_ns() - call->start_ns;
    struct counters *counters = process->counters;
    /* The start may belong to another process, and so to another file: an ocall can fork. */
    if (!call->slot_number || !counters || !counters->file ||
        call->start_ns < counters->file->header.created_ns)
        return;
    struct counter_slot *slot = &counters->file->slots[call->slot_number - 1];
    slot->total_ns += duration_ns;
    slot->buckets[bucket_of(duration_ns)]++;
    if (type == RECORD_RETURN_SERVED)
        slot->served++;
    if (RARELY(status != SGX_SUCCESS)) {
        struct counter_key failure = slot->key;
        failure.status = status;
        failure.stripe = 0;
        count_call(counters, failure);
    }
}

void counters_note_sleep(void)
{
    const struct counters *counters = process->counters;
    if (counters && latest_slot_number)
        counters->file->slots[latest_slot_number - 1].sleeps++;
}
