#include "layout_rows.h"

#include "machine.h"
#include "memory.h"

#include <string.h>

#define PAGE_BYTES 4096
#define MOST_RANGES 1000000 /* a thread slot has eight */
/* 16 GiB of code and data; a damaged file may claim any size. */
#define MOST_NAMED_PAGES (1 << 22)
#define NO_SLOT (-1)

enum { ADDED_AT_LOAD = 0x1, REMOVED_AT_LOAD = 0x4, REMOVED_AT_START = 0x10 };

static const char stack[] = "stack";
static const char guard[] = "guard";
static const char padding[] = "padding";

/* By layout id. From 11 to 18 they repeat the first eight, for what only EDMM adds. */
static const struct purpose {
    const char *kind;
    bool is_per_slot;
} purposes[] = {
    [1] = {"heap", false},      [2] = {"heap", false},       [3] = {"heap", false},
    [4] = {"tcs", true},        [5] = {"thread_data", true}, [6] = {"ssa", true},
    [7] = {stack, true},        [8] = {stack, true},         [10] = {guard, false},
    [20] = {"reserved", false}, [21] = {"reserved", false},  [22] = {"reserved", false},
    [23] = {"reserved", false},
};

struct region {
    uint64_t first_page;
    uint64_t end_page;
    const char *kind;
    int64_t slot;
    bool is_dynamic;
};

/* Takes ranges in the order of their addresses, fills the gaps and joins what belongs together. */
struct region_writer {
    struct database *database;
    int64_t image_id;
    uint64_t enclave_pages;
    bool uses_edmm;
    int64_t slot_count;
    size_t range_count;
    struct region pending;
};

static void write_pending(const struct region_writer *writer)
{
    const struct region *region = &writer->pending;
    if (region->kind)
        SQL(writer->database, "INSERT INTO image_regions VALUES (?, ?, ?, ?, ?, ?)",
            INT(writer->image_id), INT(region->first_page),
            INT(region->end_page - region->first_page), TEXT(region->kind),
            INT_IF(region->slot != NO_SLOT, region->slot), INT(region->is_dynamic));
}

static void extend_to(struct region_writer *writer, uint64_t end_page, struct region like)
{
    struct region *pending = &writer->pending;
    if (end_page > writer->enclave_pages)
        end_page = writer->enclave_pages;
    if (end_page <= pending->end_page)
        return;
    if (!pending->kind || strcmp(pending->kind, like.kind) != 0 || pending->slot != like.slot ||
        pending->is_dynamic != like.is_dynamic) {
        write_pending(writer);
        like.first_page = pending->end_page;
        *pending = like;
    }
    pending->end_page = end_page;
}

static void pad_to(struct region_writer *writer, uint64_t end_page)
{
    extend_to(writer, end_page, (struct region){.kind = padding, .slot = NO_SLOT});
}

static void add_region(struct region_writer *writer, struct region region)
{
    pad_to(writer, region.first_page);
    extend_to(writer, region.end_page, region);
}

static uint64_t pages_up_to(uint64_t end_bytes)
{
    return end_bytes / PAGE_BYTES + (end_bytes % PAGE_BYTES != 0);
}

static void add_segments(struct region_writer *writer, const struct symbols *image)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            add_region(writer,
                       (struct region){segment.p_vaddr / PAGE_BYTES,
                                       pages_up_to(segment.p_vaddr + segment.p_memsz),
                                       segment.p_flags & PF_X ? "code" : "data", NO_SLOT, false});
}

static void add_record(struct region_writer *writer, const struct layout *layout,
                       const struct layout_record *record, uint64_t shift_bytes)
{
    writer->range_count++;
    size_t id = layout_id(layout, record);
    if (id >= 11 && id <= 18)
        id -= 10;
    if (id >= sizeof purposes / sizeof *purposes || !purposes[id].kind)
        return;
    const struct purpose *purpose = &purposes[id];
    bool is_added = purpose->kind == guard || (record->attributes & ADDED_AT_LOAD);
    if (!is_added && !writer->uses_edmm)
        return;
    if (purpose->kind == stack && writer->pending.kind != stack)
        writer->slot_count++;
    uint64_t first_page = (record->offset_bytes + shift_bytes) / PAGE_BYTES;
    bool is_removed = record->attributes & (REMOVED_AT_LOAD | REMOVED_AT_START);
    add_region(writer, (struct region){first_page, first_page + record->page_count, purpose->kind,
                                       purpose->is_per_slot ? writer->slot_count - 1 : NO_SLOT,
                                       writer->uses_edmm && (!is_added || is_removed)});
}

static void add_layout(struct region_writer *writer, const struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct layout_record *record = &layout->records[i];
        if (!(record->id & LAYOUT_GROUP_FLAG))
            add_record(writer, layout, record, 0);
        else if (record->group_entry_count && record->group_entry_count <= i)
            for (uint64_t repeat = 1;
                 repeat <= record->group_repeat_count && writer->range_count < MOST_RANGES;
                 repeat++)
                for (size_t member = i - record->group_entry_count; member < i; member++)
                    add_record(writer, layout, &layout->records[member],
                               repeat * record->group_step_bytes);
    }
}

struct page_tenants {
    const struct symbol *largest;
    uint32_t largest_bytes;
    uint32_t count;
};

static void note_tenant(struct page_tenants *pages, uint64_t page_count,
                        const struct symbol *symbol)
{
    uint64_t end = symbol->address + symbol->size_bytes;
    for (uint64_t start = symbol->address; start < end && start / PAGE_BYTES < page_count;) {
        struct page_tenants *page = &pages[start / PAGE_BYTES];
        uint64_t left_bytes = PAGE_BYTES - start % PAGE_BYTES;
        uint32_t held_bytes = (uint32_t)(end - start < left_bytes ? end - start : left_bytes);
        page->count++;
        if (held_bytes > page->largest_bytes)
            *page = (struct page_tenants){symbol, held_bytes, page->count};
        start += held_bytes;
    }
}

static void add_symbols(struct database *database, int64_t image_id, const struct symbols *image,
                        uint64_t page_count)
{
    if (page_count > MOST_NAMED_PAGES)
        page_count = MOST_NAMED_PAGES;
    SCOPED struct page_tenants *pages = allocate_zeroed(page_count + 1, sizeof *pages);
    for (size_t i = 0; i < image->count; i++)
        note_tenant(pages, page_count, &image->by_address[i]);
    for (uint64_t first = 0, end = 0; first < page_count; first = end) {
        uint64_t other_count = 0;
        for (; end < page_count && pages[end].largest == pages[first].largest; end++)
            other_count += pages[end].count - 1;
        if (!pages[first].largest)
            continue;
        SCOPED char *name = symbols_readable_name(pages[first].largest);
        SQL(database, "INSERT INTO image_symbols VALUES (?, ?, ?, ?, ?)", INT(image_id), INT(first),
            INT(end - first), TEXT(name), INT(other_count));
    }
}

void layout_rows_add(struct store *store, int64_t image_id, const struct symbols *image,
                     const struct enclave_metadata *metadata, int64_t process_id)
{
    struct database *database = &store->database;
    if (!metadata->is_present ||
        SQL(database, "SELECT 1 FROM image_regions WHERE image_id = ?", INT(image_id)))
        return;
    bool uses_edmm =
        metadata->edmm_layout.records &&
        (!metadata->fixed_layout.records ||
         (SQL(database, "SELECT mode = 'hardware' FROM processes WHERE id = ?", INT(process_id)) &&
          machine_has_edmm()));
    const struct layout *layout = uses_edmm ? &metadata->edmm_layout : &metadata->fixed_layout;
    struct region_writer writer = {.database = database,
                                   .image_id = image_id,
                                   .enclave_pages = layout->enclave_bytes / PAGE_BYTES,
                                   .uses_edmm = uses_edmm};
    add_segments(&writer, image);
    uint64_t image_pages = writer.pending.end_page;
    add_layout(&writer, layout);
    pad_to(&writer, writer.enclave_pages);
    write_pending(&writer);
    if (image_pages)
        add_symbols(database, image_id, image, image_pages);
}
