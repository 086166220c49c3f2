#include "enclaves.h"

#include <linux/hash.h>
#include <linux/module.h>
#include <linux/timekeeping.h>

/* The enclave's own slot if it has one, or else the one to give it. */
static struct enclave_slot *slot_for(struct enclave_table *table, unsigned long key)
{
    struct enclave_slot *bucket =
        &table->slots[hash_long(key, ENCLAVE_BUCKET_BITS) * ENCLAVES_PER_BUCKET];
    struct enclave_slot *oldest = bucket;
    for (struct enclave_slot *slot = bucket; slot < bucket + ENCLAVES_PER_BUCKET; slot++) {
        if (slot->key == key)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    return oldest;
}

struct paging_enclave enclaves_identify(struct enclave_table *table, unsigned long key, u32 pid)
{
    struct enclave_slot *slot = slot_for(table, key);
    if (slot->key != key)
        *slot = (struct enclave_slot){.key = key, .enclave.seen_ns = ktime_get_mono_fast_ns()};
    if (!slot->enclave.pid)
        slot->enclave.pid = pid;
    slot->last_use = ++table->use_count;
    return slot->enclave;
}

void enclaves_forget(struct enclave_table *table, unsigned long address, unsigned long depth_bytes)
{
    for (unsigned long key = address; key >= address - depth_bytes; key -= sizeof(long)) {
        struct enclave_slot *slot = slot_for(table, key);
        if (slot->key == key) {
            *slot = (struct enclave_slot){0};
            return;
        }
    }
}
