#include "symbols/code_ranges.h"

#include "base/memory.h"
#include "symbols/sections.h"

#include <string.h>

Elf_Scn *code_section_after(const struct symbols *symbols, Elf_Scn *section,
                            struct code_range *range)
{
    GElf_Shdr header;
    while ((section = elf_nextscn(symbols->elf, section)))
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
            symbols_bytes_at(symbols, header.sh_addr, header.sh_size) &&
            header.sh_addr < UINT32_MAX - header.sh_size && header.sh_size < UINT32_MAX) {
            *range =
                (struct code_range){header.sh_addr, header.sh_addr + header.sh_size, false, false};
            break;
        }
    return section;
}

/* Returns 0 if the address is not code. */
static uint64_t end_of_section(const struct symbols *symbols, uint64_t address,
                               struct code_range *last_section)
{
    Elf_Scn *section = NULL;
    while (address < last_section->start || address >= last_section->end)
        if (!(section = code_section_after(symbols, section, last_section)))
            return 0;
    return last_section->end;
}

static void add(struct symbols *symbols, struct code_range range, struct code_range *last_section)
{
    uint64_t section_end = end_of_section(symbols, range.start, last_section);
    range.end = range.end < section_end ? range.end : section_end;
    if (range.end <= range.start)
        return;
    symbols->ranges = grown(symbols->ranges, symbols->range_count, sizeof range);
    symbols->ranges[symbols->range_count++] = range;
}

/* libdw lists the entries, but leaves their addresses encoded. Every compiler for x86-64 writes
 * them as 32 bits relative to their own place, except in the large code model. */
static void add_described(struct symbols *symbols, struct code_range *last_section)
{
    GElf_Shdr header;
    Elf_Scn *section = section_find(symbols->elf, ".eh_frame", &header);
    Elf_Data *data = section && header.sh_type != SHT_NOBITS ? elf_rawdata(section, NULL) : NULL;
    const unsigned char *identity = (const unsigned char *)elf_getident(symbols->elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         data && data->d_buf && dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
         offset = next) {
        int32_t fields[2];
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof fields)
            continue;
        memcpy(fields, entry.fde.start, sizeof fields);
        uint64_t start = header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf) +
                         (uint64_t)(int64_t)fields[0];
        add(symbols, (struct code_range){start, start + (uint32_t)fields[1], true, false},
            last_section);
    }
}

static int compare_ranges(const void *left_range, const void *right_range)
{
    const struct code_range *left = left_range, *right = right_range;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    if (left->is_described != right->is_described)
        return left->is_described ? -1 : 1;
    return (left->end > right->end) - (left->end < right->end);
}

/* A described range keeps all that it covers. Any other ends where the next begins. */
static void remove_overlaps(struct symbols *symbols)
{
    size_t kept = 0;
    for (size_t i = 0; i < symbols->range_count; i++) {
        struct code_range range = symbols->ranges[i];
        struct code_range *last = kept ? &symbols->ranges[kept - 1] : NULL;
        if (last && range.start < last->end) {
            if (last->is_described || last->start == range.start)
                continue;
            /* Intel's compiler describes a function only from after its ENDBR64. */
            range.is_continuation = range.is_described && range.end == last->end;
            last->end = range.start;
        }
        symbols->ranges[kept++] = range;
    }
    symbols->range_count = kept;
}

const struct code_range *code_ranges_of(struct symbols *symbols, size_t *count)
{
    if (!symbols->has_listed_ranges) {
        struct code_range last_section = {0};
        add_described(symbols, &last_section);
        for (size_t i = 0; i < symbols->count; i++) {
            /* Assembly often gives its symbols no size. */
            const struct symbol *symbol = &symbols->by_address[i];
            uint64_t end = symbol->size_bytes ? symbol->address + symbol->size_bytes : UINT64_MAX;
            add(symbols, (struct code_range){symbol->address, end, false, false}, &last_section);
        }
        if (symbols->ranges) {
            qsort(symbols->ranges, symbols->range_count, sizeof *symbols->ranges, compare_ranges);
            remove_overlaps(symbols);
        }
        symbols->has_listed_ranges = true;
    }
    *count = symbols->range_count;
    return symbols->ranges;
}

static int compare_with_range(const void *wanted, const void *candidate)
{
    uint64_t address = *(const uint64_t *)wanted;
    const struct code_range *range = candidate;
    return (address >= range->end) - (address < range->start);
}

const struct code_range *code_range_around(struct symbols *symbols, uint64_t address)
{
    size_t count = 0;
    const struct code_range *ranges = code_ranges_of(symbols, &count);
    return count ? bsearch(&address, ranges, count, sizeof *ranges, compare_with_range) : NULL;
}

uint64_t code_piece_start(struct symbols *symbols, uint64_t address)
{
    struct code_range section = {0};
    if (!end_of_section(symbols, address, &section))
        return address;
    size_t begun_count = 0, high = 0;
    const struct code_range *ranges = code_ranges_of(symbols, &high);
    while (begun_count < high) {
        size_t middle = begun_count + (high - begun_count) / 2;
        if (ranges[middle].start <= address)
            begun_count = middle + 1;
        else
            high = middle;
    }
    const struct code_range *last = begun_count ? &ranges[begun_count - 1] : NULL;
    if (!last || last->end <= section.start)
        return section.start;
    return address < last->end ? last->start : last->end;
}
