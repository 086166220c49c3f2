#include "runtimes/openenclave/properties.h"

#include "symbols/sections.h"

#include <string.h>

#define MOST_SLOTS 1024
#define MOST_PAGES ((uint64_t)1 << 35) /* of a process's address space */
#define SSA_PAGES 2

/* The signature lies last but for one word. What comes before it differs between releases. */
#define SIGNATURE_BYTES 1808
#define SIGNED_MEASUREMENT_OFFSET 960

struct properties {
    uint32_t size_bytes;
    uint32_t type;
    uint64_t heap_pages;
    uint64_t stack_pages;
    uint64_t slot_count;
};

/* The header is all zero if there is no such section. */
static GElf_Shdr section_named(const struct symbols *file, const char *name)
{
    GElf_Shdr header;
    section_find(file->elf, name, &header);
    return header;
}

bool properties_are_present(const struct symbols *file)
{
    return section_named(file, ".oeinfo").sh_size;
}

/* Returns all their bytes, or NULL if they make no sense. */
static const unsigned char *read_properties(const struct symbols *image,
                                            struct properties *properties)
{
    GElf_Shdr section = section_named(image, ".oeinfo");
    const unsigned char *bytes = symbols_bytes_at(image, section.sh_addr, section.sh_size);
    if (!bytes || section.sh_size < sizeof *properties)
        return NULL;
    memcpy(properties, bytes, sizeof *properties);
    bool is_sound = properties->size_bytes <= section.sh_size &&
                    properties->size_bytes > SIGNATURE_BYTES + sizeof(uint64_t) &&
                    properties->heap_pages < MOST_PAGES && properties->stack_pages < MOST_PAGES &&
                    properties->slot_count && properties->slot_count <= MOST_SLOTS;
    return is_sound ? bytes : NULL;
}

struct image_facts properties_describe_image(const struct symbols *image, struct loader loader)
{
    (void)loader;
    struct properties properties;
    const unsigned char *bytes = read_properties(image, &properties);
    if (!bytes)
        return (struct image_facts){0};
    /* A thread holds its slot only until its outermost ecall returns. */
    struct image_facts facts = {.tcs_count = properties.slot_count,
                                .tcs_max = properties.slot_count,
                                .tcs_policy = "unbind"};
    const unsigned char *signature =
        bytes + properties.size_bytes - sizeof(uint64_t) - SIGNATURE_BYTES;
    memcpy(facts.measurement, signature + SIGNED_MEASUREMENT_OFFSET, MEASUREMENT_BYTES);
    return facts;
}

static uint64_t rounded_up(uint64_t number, uint64_t unit)
{
    return unit ? (number + unit - 1) / unit * unit : number;
}

static uint64_t pages_for(uint64_t size_bytes)
{
    return rounded_up(size_bytes, PAGE_BYTES) / PAGE_BYTES;
}

static uint64_t thread_local_pages(const struct symbols *image)
{
    GElf_Shdr data = section_named(image, ".tdata"), zeros = section_named(image, ".tbss");
    return pages_for(rounded_up(data.sh_size, data.sh_addralign) +
                     rounded_up(zeros.sh_size, zeros.sh_addralign));
}

/* The loader puts such a library between the image and the heap, and its size is not known here. */
static bool needs_library(const struct symbols *image)
{
    GElf_Shdr section = section_named(image, ".dynamic");
    const unsigned char *bytes = symbols_bytes_at(image, section.sh_addr, section.sh_size);
    for (size_t i = 0; bytes && i < section.sh_size / sizeof(Elf64_Dyn); i++) {
        Elf64_Dyn entry;
        memcpy(&entry, bytes + i * sizeof entry, sizeof entry);
        if (entry.d_tag == DT_NEEDED)
            return true;
    }
    return false;
}

static void append(struct regions *regions, uint64_t *page, uint64_t count, const char *kind,
                   int64_t slot)
{
    regions_add(regions, (struct region){*page, *page + count, kind, slot, false});
    *page += count;
}

void properties_list_regions(const struct symbols *image, struct loader loader,
                             struct regions *regions)
{
    (void)loader;
    struct properties properties;
    if (!read_properties(image, &properties) || needs_library(image))
        return;
    regions_begin(regions, image, MOST_PAGES * PAGE_BYTES);
    uint64_t page = regions->image_pages;
    /* The enclave relocates itself, from a copy of these two tables. */
    append(regions, &page,
           pages_for(section_named(image, ".rela.dyn").sh_size +
                     section_named(image, ".rela.plt").sh_size),
           "data", NO_SLOT);
    append(regions, &page, properties.heap_pages, "heap", NO_SLOT);
    uint64_t thread_data_pages = thread_local_pages(image) + 1;
    for (int64_t slot = 0; slot < (int64_t)properties.slot_count; slot++) {
        append(regions, &page, 1, "guard", NO_SLOT);
        append(regions, &page, properties.stack_pages, "stack", slot);
        append(regions, &page, 1, "guard", NO_SLOT);
        append(regions, &page, 1, "tcs", slot);
        append(regions, &page, SSA_PAGES, "ssa", slot);
        append(regions, &page, 1, "guard", NO_SLOT);
        append(regions, &page, thread_data_pages, "thread_data", slot);
    }
    uint64_t enclave_pages = 1;
    while (enclave_pages < page && enclave_pages < MOST_PAGES)
        enclave_pages *= 2;
    regions_pad_to(regions, enclave_pages);
}
