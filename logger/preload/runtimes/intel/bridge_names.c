#include "bridge_names.h"

#include "base/elf_file.h"
#include "base/memory.h"
#include "record/debug_files.h"

#define MOST_ECALLS 65536
#define ECALL_ENTRY_BYTES 16 /* the table is a count, then an address and flags for each */
#define LONGEST_INTERFACE_NAME 254

struct bridge {
    struct bridge *next;
    const struct loaded_file *file; /* NULL for an enclave */
    uint64_t address;               /* the file's own */
    char name[];
};

static struct bridge *ocall_bridges;

static void add_bridges(struct bridge **list, const struct loaded_file *file,
                        const struct elf_symbols *table, const char *prefix)
{
    for (size_t i = 0, length = 0; i < table->count; i++) {
        const char *name = elf_name_after(table, i, STT_FUNC, prefix, &length);
        struct bridge *bridge = name && length ? arena_allocate(sizeof *bridge + length + 1) : NULL;
        if (!bridge)
            continue;
        *bridge = (struct bridge){*list, file, table->symbols[i].st_value};
        memcpy(bridge->name, name, length);
        *list = bridge;
    }
}

/* Returns NULL if several were folded into one: no name is better than a wrong one. */
static const char *name_at(const struct bridge *list, const struct loaded_file *file,
                           uint64_t address)
{
    const char *found = NULL;
    for (const struct bridge *bridge = list; bridge; bridge = bridge->next) {
        if (bridge->address != address || bridge->file != file)
            continue;
        if (found && strcmp(found, bridge->name) != 0)
            return NULL;
        found = bridge->name;
    }
    return found;
}

/* Close `debug_file` once the symbols are read. */
static struct elf_symbols symbols_of(struct mapped_file binary, const char *path,
                                     struct mapped_file *debug_file)
{
    struct elf_symbols own = elf_symbols_of(binary);
    *debug_file = own.count || !binary.bytes ? (struct mapped_file){0} : debug_file_open(path);
    return own.count ? own : elf_symbols_of(*debug_file);
}

static uint64_t address_of_ecall_table(const struct elf_symbols *table)
{
    for (size_t i = 0, length = 0; i < table->count; i++)
        if (elf_name_after(table, i, STT_OBJECT, "g_ecall_table", &length) && !length)
            return table->symbols[i].st_value;
    return 0;
}

/* Only GNU ld writes the bridges' addresses into the table; its relocations always have them. */
static struct name_list name_ecalls(struct mapped_file image, const struct elf_symbols *table)
{
    uint64_t address = address_of_ecall_table(table), count = 0;
    const void *head = address ? elf_bytes_at(image, address, sizeof count) : NULL;
    if (head)
        memcpy(&count, head, sizeof count);
    const char **names =
        count && count <= MOST_ECALLS ? (const char **)arena_allocate(count * sizeof *names) : NULL;
    if (!names)
        return (struct name_list){0};
    struct bridge *bridges = NULL;
    add_bridges(&bridges, NULL, table, "sgx_");
    const Elf64_Shdr *section;
    for (size_t index = 0; (section = elf_section(image, index)); index++) {
        const Elf64_Rela *relocations =
            section->sh_type == SHT_RELA ? elf_section_bytes(image, section) : NULL;
        for (size_t i = 0; relocations && i < section->sh_size / sizeof *relocations; i++) {
            uint64_t distance = relocations[i].r_offset - address - sizeof count;
            if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_RELATIVE &&
                distance % ECALL_ENTRY_BYTES == 0 && distance / ECALL_ENTRY_BYTES < count)
                names[distance / ECALL_ENTRY_BYTES] =
                    name_at(bridges, NULL, (uint64_t)relocations[i].r_addend);
        }
    }
    return (struct name_list){names, count};
}

struct name_list bridge_names_of_ecalls(const char *path, struct mapped_file buffer)
{
    struct mapped_file image = path ? mapped_file_open(path) : buffer, debug_file;
    struct elf_symbols table = symbols_of(image, path, &debug_file);
    struct name_list names = name_ecalls(image, &table);
    mapped_file_close(debug_file);
    if (path)
        mapped_file_close(image);
    return names;
}

static bool is_what_was_loaded(struct mapped_file binary, const struct loaded_file *file)
{
    const Elf64_Phdr *first = elf_first_segment(binary);
    const void *head = first ? elf_bytes_at(binary, first->p_vaddr, first->p_filesz) : NULL;
    return head && file_stamps_equal(file_stamp_of_head(head, first->p_filesz), file->head_stamp);
}

/* The table ocall_table_INTERFACE lists the bridges INTERFACE_OCALL. */
static void learn_ocalls_of(const struct loaded_file *file)
{
    struct mapped_file binary = mapped_file_open(file->path), debug_file = {0};
    struct elf_symbols table = {0};
    if (is_what_was_loaded(binary, file))
        table = symbols_of(binary, file->path, &debug_file);
    for (size_t i = 0, length = 0; i < table.count; i++) {
        const char *interface = elf_name_after(&table, i, STT_OBJECT, "ocall_table_", &length);
        if (!interface || length > LONGEST_INTERFACE_NAME)
            continue;
        char prefix[LONGEST_INTERFACE_NAME + 2] = "";
        memcpy(prefix, interface, length);
        prefix[length] = '_';
        add_bridges(&ocall_bridges, file, &table, prefix);
    }
    mapped_file_close(debug_file);
    mapped_file_close(binary);
}

/* The bridges share a source file with the wrappers that call sgx_ecall or sgx_ecall_switchless. */
void bridge_names_learn_ocalls(void)
{
    loaded_files_offer_importers("sgx_ecall", learn_ocalls_of);
}

const char *bridge_name_of_ocall(struct loaded_segment *last, uintptr_t bridge)
{
    return loaded_segment_find(bridge, last)
               ? name_at(ocall_bridges, last->file, bridge - last->bias)
               : NULL;
}
