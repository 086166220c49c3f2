#include "runtimes/regions.h"

#include "base/memory.h"

#include <string.h>

static void extend_to(struct regions *regions, uint64_t end_page, struct region like)
{
    struct region *last = regions->count ? &regions->items[regions->count - 1] : NULL;
    like.first_page = last ? last->end_page : 0;
    like.end_page = end_page < regions->enclave_pages ? end_page : regions->enclave_pages;
    if (like.end_page <= like.first_page)
        return;
    if (last && strcmp(last->kind, like.kind) == 0 && last->slot == like.slot &&
        last->is_dynamic == like.is_dynamic) {
        last->end_page = like.end_page;
        return;
    }
    regions->items = grown(regions->items, regions->count, sizeof like);
    regions->items[regions->count++] = like;
}

void regions_pad_to(struct regions *regions, uint64_t end_page)
{
    extend_to(regions, end_page, (struct region){.kind = "padding", .slot = NO_SLOT});
}

void regions_add(struct regions *regions, struct region region)
{
    regions_pad_to(regions, region.first_page);
    extend_to(regions, region.end_page, region);
}

static uint64_t pages_up_to(uint64_t end_bytes)
{
    return end_bytes / PAGE_BYTES + (end_bytes % PAGE_BYTES != 0);
}

void regions_begin(struct regions *regions, const struct symbols *image, uint64_t enclave_bytes)
{
    *regions = (struct regions){.enclave_pages = enclave_bytes / PAGE_BYTES};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            regions_add(regions,
                        (struct region){segment.p_vaddr / PAGE_BYTES,
                                        pages_up_to(segment.p_vaddr + segment.p_memsz),
                                        segment.p_flags & PF_X ? "code" : "data", NO_SLOT, false});
    regions->image_pages = regions->count ? regions->items[regions->count - 1].end_page : 0;
}
