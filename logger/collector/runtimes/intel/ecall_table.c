#include "runtimes/intel/ecall_table.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "runtimes/relocations.h"

#include <string.h>

#define MOST_ECALLS 1000000

/* The table is a 64-bit count, then these. */
struct __attribute__((packed)) stored_entry {
    uint64_t bridge_address; /* only GNU ld fills it in; the relocation always has it */
    uint8_t is_private;
    uint8_t is_switchless;
    uint8_t padding[6];
};

static bool is_code(const struct symbols *image, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return segment.p_flags & PF_X;
    return false;
}

/* Returns NULL unless what lies at `address` has the table's shape. */
static struct ecall_entry *read_at(const struct symbols *image, const struct id_map *targets,
                                   uint64_t address, size_t *count)
{
    const unsigned char *head = symbols_bytes_at(image, address, sizeof(uint64_t));
    uint64_t stored_count = 0;
    if (head && !id_map_find(targets, address))
        memcpy(&stored_count, head, sizeof stored_count);
    if (stored_count == 0 || stored_count > MOST_ECALLS)
        return NULL;
    uint64_t first = address + sizeof stored_count;
    const struct stored_entry *stored =
        (const struct stored_entry *)symbols_bytes_at(image, first, stored_count * sizeof *stored);
    if (!stored)
        return NULL;

    struct ecall_entry *entries = allocate_zeroed(stored_count, sizeof *entries);
    bool has_public = false;
    size_t fitting = 0;
    for (; fitting < stored_count; fitting++) {
        uint64_t slot = first + fitting * sizeof *stored;
        const struct id_pair *target = id_map_find(targets, slot);
        struct stored_entry entry = stored[fitting];
        if (!target || !is_code(image, (uint64_t)target->id) ||
            id_map_find(targets, slot + sizeof entry.bridge_address) || entry.is_private > 1 ||
            entry.is_switchless > 1 ||
            memcmp(entry.padding, "\0\0\0\0\0", sizeof entry.padding) != 0)
            break;
        entries[fitting] =
            (struct ecall_entry){(uint64_t)target->id, entry.is_private, entry.is_switchless};
        has_public |= !entry.is_private;
    }
    if (fitting < stored_count || !has_public) {
        free(entries);
        return NULL;
    }
    *count = stored_count;
    return entries;
}

/* Counts the entries of the table whose first entry is at `slot`. Returns 0 if there is none. */
static size_t count_at(const struct symbols *image, const struct id_map *targets, uint64_t slot)
{
    size_t count = 0;
    if (slot)
        free(read_at(image, targets, slot - sizeof(uint64_t), &count));
    return count;
}

/* A stripped enclave still has the table, and its size lets a wrong EDL be refused. Within it, the
 * flags of a private or switchless ecall look like the count of a shorter table. Other data can
 * look like one too, so the first match is believed only if all the others begin inside it. */
static struct ecall_entry *search(const struct symbols *image, const struct id_map *targets,
                                  size_t *count)
{
    uint64_t first_slot = UINT64_MAX;
    uint64_t last_slot = 0;
    for (size_t i = 0; i < targets->capacity; i++) {
        uint64_t slot = targets->slots[i].key;
        if (count_at(image, targets, slot)) {
            first_slot = slot < first_slot ? slot : first_slot;
            last_slot = slot > last_slot ? slot : last_slot;
        }
    }
    if (!last_slot || last_slot - first_slot >=
                          count_at(image, targets, first_slot) * sizeof(struct stored_entry))
        return NULL;
    return read_at(image, targets, first_slot - sizeof(uint64_t), count);
}

const struct symbol *ecall_table_symbol(const struct symbols *image)
{
    return symbols_named(image, "g_ecall_table");
}

struct ecall_entry *ecall_table_read(const struct symbols *image, size_t *count)
{
    struct id_map targets = relocations_read(image);
    const struct symbol *table = ecall_table_symbol(image);
    struct ecall_entry *entries =
        table ? read_at(image, &targets, table->address, count) : search(image, &targets, count);
    id_map_clear(&targets);
    if (!entries)
        *count = 0;
    return entries;
}

/* g_dyn_entry_table is a count of ocalls, then for each of them a byte per ecall. */
const unsigned char *allow_lists_read(const struct symbols *image, size_t ecall_count,
                                      uint64_t *ocall_count)
{
    const struct symbol *table = symbols_named(image, "g_dyn_entry_table");
    const unsigned char *bytes =
        table ? symbols_bytes_at(image, table->address, table->size_bytes) : NULL;
    if (!bytes || table->size_bytes < sizeof *ocall_count)
        return NULL;
    memcpy(ocall_count, bytes, sizeof *ocall_count);
    bool fits = *ocall_count <= (table->size_bytes - sizeof *ocall_count) / ecall_count;
    return fits ? bytes + sizeof *ocall_count : NULL;
}
