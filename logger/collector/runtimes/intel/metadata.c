#include "runtimes/intel/metadata.h"

#include <string.h>

#define METADATA_MAGIC 0x86A80294635D0E4C
#define NOTE_HEADER_BYTES 25                      /* not padded, unlike any other note's */
#define LARGEST_ENCLAVE_BYTES ((uint64_t)1 << 47) /* a whole address space */
#define LAYOUT_TCS 4
#define LAYOUT_GUARD 10
#define LAYOUT_DYNAMIC_TCS 14
#define FIRST_LAYOUT_TCS 2
#define PAGE_TYPE_TCS 1

struct __attribute__((packed)) metadata_block {
    uint64_t magic;
    uint32_t minor_version;
    uint32_t major_version;
    uint32_t size_bytes;
    uint32_t tcs_policy;
    unsigned char before_size[16];
    uint64_t enclave_bytes;
    unsigned char before_measurement[976];
    unsigned char measurement[MEASUREMENT_BYTES];
    unsigned char before_layout[824];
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

static uint64_t count_in_layout(const struct layout *layout, uint16_t id)
{
    const struct layout_record *records = layout->records;
    uint64_t total = 0;
    for (size_t i = 0; i < layout->count; i++) {
        total += layout_id(layout, &records[i]) == id;
        if (!(records[i].id & LAYOUT_GROUP_FLAG) || records[i].group_entry_count > i)
            continue;
        for (size_t member = i - records[i].group_entry_count; member < i; member++)
            total += layout_id(layout, &records[member]) == id ? records[i].group_repeat_count : 0;
    }
    return total;
}

/* There is a block for runtimes without EDMM (major version 1), and maybe one for those with it. */
static void read_block(const struct metadata_block *block, struct enclave_metadata *metadata)
{
    struct layout own = layout_of(block);
    uint64_t tcs_count = count_in_layout(&own, LAYOUT_TCS);
    uint64_t tcs_max = tcs_count + count_in_layout(&own, LAYOUT_DYNAMIC_TCS);
    if (!metadata->is_present || block->major_version % 10 == 1) {
        metadata->tcs_count = tcs_count;
        metadata->tcs_binds = block->tcs_policy == 0;
        memcpy(metadata->measurement, block->measurement, MEASUREMENT_BYTES);
    }
    struct layout *layout =
        block->major_version % 10 == 1 ? &metadata->fixed_layout : &metadata->edmm_layout;
    if (!layout->records) /* the newest version comes first */
        *layout = own;
    if (tcs_max > metadata->tcs_max)
        metadata->tcs_max = tcs_max;
    metadata->is_present = true;
}

static Elf_Data *find_note(Elf *elf)
{
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, ".note.sgxmeta") == 0)
            return elf_rawdata(section, NULL);
    }
    return NULL;
}

struct enclave_metadata enclave_metadata_read(const struct symbols *image)
{
    struct enclave_metadata metadata = {0};
    const Elf_Data *note = find_note(image->elf);
    for (size_t offset = NOTE_HEADER_BYTES;
         note && note->d_buf && offset + sizeof(struct metadata_block) <= note->d_size;) {
        const struct metadata_block *block =
            (const struct metadata_block *)((const char *)note->d_buf + offset);
        if (block->magic != METADATA_MAGIC || block->size_bytes < sizeof *block ||
            block->size_bytes > note->d_size - offset ||
            block->enclave_bytes > LARGEST_ENCLAVE_BYTES ||
            (uint64_t)block->layout_offset + block->layout_bytes > block->size_bytes)
            break;
        read_block(block, &metadata);
        offset += block->size_bytes;
    }
    return metadata;
}
