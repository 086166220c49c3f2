/* A small ELF loader. Unlike dlopen it gives each instance its own globals, in one mapping that
 * also holds the heap and the thread slots, where the file's metadata says. */
#include "loader.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_SIZE = 4096, NOTE_HEADER_SIZE = 25 };
enum {
    HEAP_MIN = 1,
    HEAP_INIT = 2,
    TCS = 4,
    THREAD_DATA = 5,
    STACK_MAX = 7,
    STACK_MIN = 8,
    THREAD_GROUP = 0x1009
};

/* tools/sign.py writes these two. */
struct __attribute__((packed)) metadata {
    uint64_t magic, version;
    uint32_t size, tcs_policy, unused[4];
    uint64_t enclave_size, flags, xfrm;
    char signature[1808];
    uint32_t patch_offset, patch_size, layout_offset, layout_size;
};

struct __attribute__((packed)) layout_record {
    uint16_t id, attributes;
    uint32_t count;  /* pages; in a group, further slots */
    uint64_t offset; /* in a group, from one slot to the next */
    uint64_t unused[2];
};

static const uint64_t METADATA_MAGIC = 0x86A80294635D0E4C;
static const char STANDIN_SIGNATURE[] = "sgxperf stand-in";

struct bytes {
    const uint8_t *start;
    size_t size;
};

static bool fits(size_t offset, size_t size, size_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static const void *slice(struct bytes bytes, size_t offset, size_t size)
{
    return fits(offset, size, bytes.size) ? bytes.start + offset : NULL;
}

static const struct metadata *find_metadata(struct bytes file, const Elf64_Shdr *sections,
                                            size_t count)
{
    for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
        const struct metadata *metadata =
            slice(file, section->sh_offset + NOTE_HEADER_SIZE, sizeof *metadata);
        if (section->sh_type == SHT_NOTE && metadata && metadata->magic == METADATA_MAGIC &&
            slice(file, section->sh_offset + NOTE_HEADER_SIZE, metadata->size) &&
            fits(metadata->layout_offset, metadata->layout_size, metadata->size))
            return metadata;
    }
    return NULL;
}

static bool copy_segments(struct bytes file, const Elf64_Phdr *segments, size_t count,
                          const struct enclave_layout *layout)
{
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        const void *content = slice(file, segment->p_offset, segment->p_filesz);
        if (!content || segment->p_filesz > segment->p_memsz ||
            !fits(segment->p_vaddr, segment->p_memsz, layout->size))
            return false;
        memcpy(layout->base + segment->p_vaddr, content, segment->p_filesz);
    }
    return true;
}

/* An enclave is linked statically, so it has only relative relocations. */
static bool relocate(struct bytes file, const Elf64_Shdr *sections, size_t count,
                     const struct enclave_layout *layout)
{
    for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
        if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
            continue;
        const Elf64_Rela *relocations = slice(file, section->sh_offset, section->sh_size);
        if (!relocations)
            return false;
        for (size_t i = 0; i < section->sh_size / sizeof *relocations; i++) {
            char *address = layout->base + relocations[i].r_addend;
            if (ELF64_R_TYPE(relocations[i].r_info) != R_X86_64_RELATIVE ||
                !fits(relocations[i].r_offset, sizeof address, layout->size))
                return false;
            memcpy(layout->base + relocations[i].r_offset, (void *)&address, sizeof address);
        }
    }
    return true;
}

static bool read_layout(const struct metadata *metadata, struct enclave_layout *layout)
{
    const struct layout_record *records =
        (const void *)((const char *)metadata + metadata->layout_offset);
    layout->slot_count = 1;
    layout->slot_size = layout->size;
    for (size_t i = 0; i < metadata->layout_size / sizeof *records; i++) {
        const struct layout_record *record = &records[i];
        if (record->id == THREAD_GROUP) {
            layout->slot_count += record->count;
            layout->slot_size = record->offset;
            continue;
        }
        size_t size = (size_t)record->count * PAGE_SIZE;
        if (!fits(record->offset, size, layout->size))
            return false;
        char *start = layout->base + record->offset;
        if (record->id == HEAP_MIN || record->id == HEAP_INIT) {
            layout->heap = layout->heap ? layout->heap : start;
            layout->heap_size += size;
        } else if (record->id == STACK_MAX || record->id == STACK_MIN) {
            layout->stack_bottom = layout->stack_bottom ? layout->stack_bottom : start;
            layout->stack_top = start + size;
        } else if (record->id == TCS) {
            layout->tcs = start;
        } else if (record->id == THREAD_DATA) {
            layout->thread_data = start;
        }
    }
    return layout->stack_top && layout->tcs && layout->thread_data && layout->slot_size &&
           layout->slot_size <= layout->size &&
           fits((size_t)(layout->thread_data - layout->base) + PAGE_SIZE,
                (layout->slot_count - 1) * layout->slot_size, layout->size);
}

static bool protect(char *start, size_t size, int protection)
{
    size_t into_page = (uintptr_t)start % PAGE_SIZE;
    return mprotect(start - into_page, size + into_page, protection) == 0;
}

/* What no segment or layout record claims is a guard. */
static bool set_permissions(const Elf64_Phdr *segments, size_t count,
                            const struct enclave_layout *layout)
{
    const int data = PROT_READ | PROT_WRITE;
    const size_t tcs_and_ssa_size = 3 * (size_t)PAGE_SIZE;
    bool done = protect(layout->base, layout->size, PROT_NONE);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
        if (segment->p_type == PT_LOAD)
            done &= protect(layout->base + segment->p_vaddr, segment->p_memsz, protection);
    }
    if (layout->heap)
        done &= protect(layout->heap, layout->heap_size, data);
    for (size_t slot = 0; slot < layout->slot_count; slot++) {
        size_t shift = slot * layout->slot_size;
        done &= protect(layout->stack_bottom + shift,
                        (size_t)(layout->stack_top - layout->stack_bottom), data);
        done &= protect(layout->tcs + shift, tcs_and_ssa_size, data);
        done &= protect(layout->thread_data + shift, PAGE_SIZE, data);
    }
    return done;
}

sgx_status_t image_load(const uint8_t *file_start, size_t file_size, struct image *image)
{
    struct bytes file = {file_start, file_size};
    const Elf64_Ehdr *header = slice(file, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_X86_64)
        return SGX_ERROR_INVALID_ENCLAVE;
    const Elf64_Phdr *segments = slice(file, header->e_phoff, header->e_phnum * sizeof *segments);
    const Elf64_Shdr *sections = slice(file, header->e_shoff, header->e_shnum * sizeof *sections);
    if (!segments || !sections)
        return SGX_ERROR_INVALID_ENCLAVE;
    const struct metadata *metadata = find_metadata(file, sections, header->e_shnum);
    if (!metadata)
        return SGX_ERROR_INVALID_METADATA;
    if (memcmp(metadata->signature, STANDIN_SIGNATURE, sizeof STANDIN_SIGNATURE) != 0)
        return SGX_ERROR_MODE_INCOMPATIBLE;

    char *base = mmap(NULL, metadata->enclave_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return SGX_ERROR_OUT_OF_MEMORY;
    *image = (struct image){
        .layout = {.base = base, .size = metadata->enclave_size},
        .enter = (entry_function *)(base + header->e_entry),
        .binds_threads = metadata->tcs_policy == 0,
        .attributes = {metadata->flags, metadata->xfrm},
    };
    struct enclave_layout *layout = &image->layout;
    if (!read_layout(metadata, layout) || !copy_segments(file, segments, header->e_phnum, layout) ||
        !relocate(file, sections, header->e_shnum, layout) ||
        !set_permissions(segments, header->e_phnum, layout)) {
        image_unload(image);
        return SGX_ERROR_INVALID_ENCLAVE;
    }
    return image->enter(&(struct entry){.layout = layout});
}

void image_unload(const struct image *image)
{
    munmap(image->layout.base, image->layout.size);
}
