#include "runtimes/intel/metadata.h"

#include "symbols/sections.h"

#include <string.h>

#define METADATA_MAGIC 0x86A80294635D0E4C
#define NOTE_HEADER_BYTES 25                      /* not padded, unlike any other note's */
#define LARGEST_ENCLAVE_BYTES ((uint64_t)1 << 47) /* a whole address space */
#define FIRST_LAYOUT_TCS 2
#define PAGE_TYPE_TCS 1
#define FIRST_RELEASE_WITH_VERSION_3 2018

enum {
    LAYOUT_HEAP_MIN = 1,
    LAYOUT_TCS = 4,
    LAYOUT_STACK_MAX = 7,
    LAYOUT_STACK_MIN = 8,
    LAYOUT_GUARD = 10,
    LAYOUT_DYNAMIC_TCS = 14,
    LAYOUT_RESERVED_MIN = 20,
};

struct __attribute__((packed)) metadata_block {
    uint64_t magic;
    uint32_t minor_version;
    uint32_t major_version;
    uint32_t size_bytes;
    uint32_t tcs_policy;
    unsigned char before_misc_select[8];
    uint32_t misc_select;
    uint32_t tcs_min_pool;
    uint64_t enclave_bytes;
    unsigned char before_misc_mask[920];
    uint32_t misc_mask;
    unsigned char before_measurement[52];
    unsigned char measurement[MEASUREMENT_BYTES];
    unsigned char before_product_id[32];
    uint16_t product_id;
    unsigned char before_layout[790];
    uint32_t layout_offset;
    uint32_t layout_bytes;
};
_Static_assert(offsetof(struct metadata_block, layout_offset) == 1880, "as the SDK lays it out");

uint16_t layout_id(const struct layout *layout, const struct layout_record *record)
{
    /* SDK 1.x counts from 1: heap, TCS, thread data, SSA, stack, a group, guard. */
    static const uint16_t renumbered[] = {0, 1, LAYOUT_TCS, 5, 6, 8, 0, LAYOUT_GUARD};
    if (!layout->has_first_ids)
        return record->id;
    return record->id < sizeof renumbered / sizeof *renumbered ? renumbered[record->id] : 0;
}

static struct layout layout_of(const struct metadata_block *block)
{
    struct layout layout = {
        .records = (const struct layout_record *)((const char *)block + block->layout_offset),
        .count = block->layout_bytes / sizeof *layout.records,
        .enclave_bytes = block->enclave_bytes,
    };
    /* The version does not tell which ids are in use: SDK 1.9 and 2.0 both write 1.4, each with its
     * own ids. */
    for (size_t i = 0; i < layout.count; i++)
        if (layout.records[i].id == FIRST_LAYOUT_TCS &&
            layout.records[i].page_type == PAGE_TYPE_TCS)
            layout.has_first_ids = true;
    /* Older SDKs list the padding at the end as a guard. */
    if (layout.count && layout_id(&layout, &layout.records[layout.count - 1]) == LAYOUT_GUARD)
        layout.count--;
    return layout;
}

/* Counts the records with this id that have none of the `unwanted` attributes. */
static uint64_t count_in_layout(const struct layout *layout, uint16_t id, uint16_t unwanted)
{
    const struct layout_record *records = layout->records;
    uint64_t total = 0;
    for (size_t i = 0; i < layout->count; i++) {
        total += layout_id(layout, &records[i]) == id && !(records[i].attributes & unwanted);
        if (!(records[i].id & LAYOUT_GROUP_FLAG) || records[i].group_entry_count > i)
            continue;
        for (const struct layout_record *member = &records[i - records[i].group_entry_count];
             member < &records[i]; member++)
            if (layout_id(layout, member) == id && !(member->attributes & unwanted))
                total += records[i].group_repeat_count;
    }
    return total;
}

/* Adds up the first record of each id from `first_id` to `last_id`. */
static uint64_t bytes_in_layout(const struct layout *layout, int first_id, int last_id)
{
    uint64_t pages = 0;
    for (int id = first_id; id <= last_id; id++)
        for (size_t i = 0; i < layout->count; i++)
            if (layout_id(layout, &layout->records[i]) == id) {
                pages += layout->records[i].page_count;
                break;
            }
    return pages * PAGE_BYTES;
}

/* With dynamic slots, sgx_sign lays out one more than TCSMaxNum, which the runtime keeps. */
static uint64_t usable_slots(const struct layout *layout)
{
    uint64_t dynamic = count_in_layout(layout, LAYOUT_DYNAMIC_TCS, 0);
    return count_in_layout(layout, LAYOUT_TCS, REMOVED_AT_LOAD) + (dynamic ? dynamic - 1 : 0);
}

/* Works back to the configuration. Only a block for EDMM tells TCSMaxNum, and SDK 1.x has no
 * settings but the first six. */
static void list_settings(const struct metadata_block *block, const struct metadata_block *for_edmm,
                          struct image_facts *facts)
{
    const struct layout layout = layout_of(block), edmm = layout_of(for_edmm ? for_edmm : block);
    const struct image_setting settings[] = {
        {"ProdID", block->product_id},
        {"MiscSelect", block->misc_select},
        {"TCSNum", count_in_layout(&layout, LAYOUT_TCS, 0)},
        {"TCSPolicy", block->tcs_policy},
        {"StackMaxSize", bytes_in_layout(&layout, LAYOUT_STACK_MAX, LAYOUT_STACK_MIN)},
        {"HeapMaxSize", bytes_in_layout(&layout, LAYOUT_HEAP_MIN, LAYOUT_HEAP_MIN + 2)},
        {"HeapInitSize", bytes_in_layout(&layout, LAYOUT_HEAP_MIN, LAYOUT_HEAP_MIN + 1)},
        {"HeapMinSize", bytes_in_layout(&layout, LAYOUT_HEAP_MIN, LAYOUT_HEAP_MIN)},
        {"StackMinSize", bytes_in_layout(&layout, LAYOUT_STACK_MIN, LAYOUT_STACK_MIN)},
        {"ReservedMemMaxSize",
         bytes_in_layout(&layout, LAYOUT_RESERVED_MIN, LAYOUT_RESERVED_MIN + 2)},
        {"ReservedMemInitSize",
         bytes_in_layout(&layout, LAYOUT_RESERVED_MIN, LAYOUT_RESERVED_MIN + 1)},
        {"ReservedMemMinSize", bytes_in_layout(&layout, LAYOUT_RESERVED_MIN, LAYOUT_RESERVED_MIN)},
        {"MiscMask", block->misc_mask},
        {"TCSMinPool", block->tcs_min_pool},
        {for_edmm ? "TCSMaxNum" : NULL, usable_slots(&edmm)},
    };
    _Static_assert(sizeof settings <= sizeof facts->settings, "there is room for all");
    memcpy(facts->settings, settings,
           layout.has_first_ids ? 6 * sizeof *settings : sizeof settings);
}

/* Version 1 is for runtimes without EDMM. Ten more stands for the same with an ELRANGE. */
static uint32_t version_of(const struct metadata_block *block)
{
    return block->major_version % 10;
}

/* As get_metadata in the runtime. Version 3 came with 2.18, which no longer takes version 2. */
static bool is_accepted(const struct metadata_block *block, struct loader loader)
{
    bool is_old = loader.release && loader.release < FIRST_RELEASE_WITH_VERSION_3;
    return version_of(block) == 1 || (loader.has_edmm && version_of(block) == (is_old ? 2 : 3));
}

static bool is_newer(const struct metadata_block *block, const struct metadata_block *other)
{
    return !other || block->major_version > other->major_version ||
           (block->major_version == other->major_version &&
            block->minor_version > other->minor_version);
}

static struct enclave_metadata metadata_of(const struct metadata_block *block,
                                           const struct metadata_block *for_edmm)
{
    struct enclave_metadata metadata = {
        .is_present = true, .layout = layout_of(block), .uses_edmm = version_of(block) != 1};
    struct image_facts *facts = &metadata.facts;
    uint64_t dynamic = count_in_layout(&metadata.layout, LAYOUT_DYNAMIC_TCS, 0);
    metadata.has_runtime_slot = dynamic > 0;
    facts->tcs_max = usable_slots(&metadata.layout);
    /* The runtime fills its pool from the dynamic slots before the first ecall. */
    uint64_t loaded = facts->tcs_max > dynamic ? facts->tcs_max - dynamic : 0;
    uint64_t pool = block->tcs_min_pool ? block->tcs_min_pool : 1;
    facts->tcs_count = dynamic && pool > loaded && pool <= facts->tcs_max ? pool : loaded;
    facts->tcs_policy = block->tcs_policy == 0 ? "bind" : "unbind";
    memcpy(facts->measurement, block->measurement, MEASUREMENT_BYTES);
    list_settings(block, for_edmm, facts);
    return metadata;
}

struct enclave_metadata enclave_metadata_read(const struct symbols *image, struct loader loader)
{
    const struct metadata_block *newest = NULL, *chosen = NULL;
    Elf_Scn *section = section_find(image->elf, ".note.sgxmeta", &(GElf_Shdr){0});
    const Elf_Data *note = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t offset = NOTE_HEADER_BYTES;
         note && note->d_buf && offset + sizeof(struct metadata_block) <= note->d_size;) {
        const struct metadata_block *block =
            (const struct metadata_block *)((const char *)note->d_buf + offset);
        if (block->magic != METADATA_MAGIC || block->size_bytes < sizeof *block ||
            block->size_bytes > note->d_size - offset ||
            block->enclave_bytes > LARGEST_ENCLAVE_BYTES ||
            (uint64_t)block->layout_offset + block->layout_bytes > block->size_bytes)
            break;
        if (is_newer(block, newest))
            newest = block;
        if (is_accepted(block, loader) && is_newer(block, chosen))
            chosen = block;
        offset += block->size_bytes;
    }
    if (!newest)
        return (struct enclave_metadata){0};
    /* A file that the runtime refuses is described too. */
    return metadata_of(chosen ? chosen : newest, version_of(newest) == 1 ? NULL : newest);
}
