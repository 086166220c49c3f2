#include "counter_table.h"

#include "base/clock.h"
#include "base/lock.h"
#include "call_names.h"
#include "counter_file.h"

/* The other slots are kept for functions that have none yet. */
#define MOST_SLOTS_WITH_STRIPES 1024
#define ADDING_POLL_NS 50000
#define ADDING_PATIENCE_NS NS_PER_S

struct counter_table *counter_table_create(long *error)
{
    struct counter_table *table = kernel_allocate_shared(sizeof *table);
    long address = table ? counter_file_create() : -ENOMEM;
    if (address > 0) {
        table->file = (struct counter_file *)address;
        return table;
    }
    if (table)
        KERNEL(SYS_munmap, table, sizeof *table);
    *error = address;
    return NULL;
}

void counter_table_leave(struct counter_table *table)
{
    KERNEL(SYS_munmap, table->file, sizeof *table->file);
    KERNEL(SYS_munmap, table, sizeof *table);
}

struct search {
    _Atomic uint16_t *place; /* where the key's slot number is, or would be put */
    uint32_t slot_number;    /* as it was read: another thread may fill an empty place at once */
};

static struct search search_for(struct counter_table *table, struct counter_key key)
{
    uint64_t mixed = ((uint64_t)key.enclave << 48 | (uint64_t)key.is_ocall << 40 |
                      (uint64_t)key.stripe << 32 | (uint32_t)key.index) +
                     ((uint64_t)key.status << 16);
    for (uint64_t position = mixed * 0x9e3779b97f4a7c15 >> (64 - INDEX_BITS);; position++) {
        _Atomic uint16_t *place = &table->slot_numbers[position % (1 << INDEX_BITS)];
        uint16_t number = *place;
        if (!number)
            return (struct search){place, number};
        const struct counter_key *found = &table->file->slots[number - 1].key;
        if (found->enclave == key.enclave && found->is_ocall == key.is_ocall &&
            found->stripe == key.stripe && found->index == key.index && found->status == key.status)
            return (struct search){place, number};
    }
}

/* Another process may be killed while it adds a slot. It publishes the slot last, so its turn can
 * simply be taken over. */
static void wait_for_turn_to_add(struct counter_table *table)
{
    uint64_t deadline_ns = monotonic_ns() + ADDING_PATIENCE_NS;
    while (atomic_exchange(&table->is_adding, true) && monotonic_ns() < deadline_ns)
        kernel_sleep(ADDING_POLL_NS);
}

static uint32_t add_slot(struct counter_table *table, struct counter_key key)
{
    struct counter_file *file = table->file;
    uint64_t signal_mask = lock_enter(process_lock);
    wait_for_turn_to_add(table);
    _Atomic uint16_t *place = search_for(table, key).place;
    uint32_t count = file->header.slot_count;
    if (!*place && (count >= MOST_COUNTER_SLOTS || !counter_file_claim(&file->slots[count]))) {
        table->is_full = count >= MOST_COUNTER_SLOTS;
    } else if (!*place) {
        file->slots[count].key = key;
        call_names_label(&file->slots[count]);
        file->header.slot_count = count + 1;
        *place = (uint16_t)(count + 1);
    }
    uint32_t number = *place;
    table->is_adding = false;
    lock_leave(process_lock, signal_mask);
    return number;
}

uint32_t counter_table_count(struct counter_table *table, struct counter_key key)
{
    uint32_t number = search_for(table, key).slot_number;
    if (RARELY(!number) && table->file->header.slot_count >= MOST_SLOTS_WITH_STRIPES) {
        key.stripe = 0;
        number = search_for(table, key).slot_number;
    }
    if (RARELY(!number) && !table->is_full)
        number = add_slot(table, key);
    if (USUALLY(number))
        table->file->slots[number - 1].calls++;
    else
        table->file->header.uncounted_calls++;
    return number;
}
