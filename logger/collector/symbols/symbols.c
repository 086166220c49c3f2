#include "symbols/symbols.h"

#include "base/memory.h"
#include "c_name.h"
#include "symbols/read_failure.h"
#include "symbols/rust_names.h"
#include "symbols/separate_file.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEMANGLING_LIBRARY "libstdc++.so.6"

/* libdw seeks the debug file when it first needs it, and takes any failure for its absence. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    errno = 0;
    /* libdw asks in the same way for the file that dwz shares between several debug files. */
    Dwarf_Addr bias = (Dwarf_Addr)-1;
    dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
    int file = bias == (Dwarf_Addr)-1 ? separate_file_open(module, name, found) : -1;
    if (file < 0)
        file =
            dwfl_standard_find_debuginfo(module, context, name, base, path, link, checksum, found);
    if (file < 0)
        read_failure_after_library(name);
    return file;
}

static const Dwfl_Callbacks callbacks = {
    .find_elf = dwfl_build_id_find_elf,
    .find_debuginfo = find_debug_file,
    .section_address = dwfl_offline_section_address,
};

static int compare_addresses(const void *left, const void *right)
{
    uint64_t left_address = ((const struct symbol *)left)->address;
    uint64_t right_address = ((const struct symbol *)right)->address;
    return (left_address > right_address) - (left_address < right_address);
}

/* libdw's own look-up by address walks the whole table each time. */
static void sort_symbols(struct symbols *symbols, const char *path)
{
    errno = 0;
    int count = dwfl_module_getsymtab(symbols->module);
    if (count < 0)
        read_failure_after_library(path);
    symbols->by_address = allocate_zeroed(count > 0 ? (size_t)count : 0, sizeof(struct symbol));
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address = 0;
        GElf_Word section = SHN_UNDEF;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &entry, &address, &section, NULL, NULL);
        if (name && *name && section != SHN_UNDEF &&
            (GELF_ST_TYPE(entry.st_info) == STT_FUNC || GELF_ST_TYPE(entry.st_info) == STT_OBJECT))
            symbols->by_address[symbols->count++] =
                (struct symbol){address - symbols->bias, entry.st_size, name};
    }
    qsort(symbols->by_address, symbols->count, sizeof(struct symbol), compare_addresses);
}

static int open_regular_file(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return -1;
    int file = exists ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        read_failure_after_system_call(path);
    return file;
}

struct symbols *symbols_read(int file, const char *original_path)
{
    struct symbols *symbols = allocate_zeroed(1, sizeof *symbols);
    symbols->session = checked(dwfl_begin(&callbacks));
    errno = 0;
    symbols->module =
        dwfl_report_elf(symbols->session, original_path, original_path, file, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    if (symbols->module)
        symbols->elf = dwfl_module_getelf(symbols->module, &symbols->bias);
    else
        close(file);
    if (symbols->elf && gelf_getclass(symbols->elf) == ELFCLASS64)
        symbols->file_bytes =
            (const unsigned char *)elf_rawfile(symbols->elf, &symbols->file_size_bytes);
    if (!symbols->file_bytes) {
        read_failure_after_library(original_path);
        symbols_close(symbols);
        return NULL;
    }
    sort_symbols(symbols, original_path);
    return symbols;
}

struct symbols *symbols_open(const char *path)
{
    int file = open_regular_file(path);
    return file < 0 ? NULL : symbols_read(file, path);
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    dwfl_end(symbols->session);
    free(symbols->by_address);
    free(symbols->ranges);
    id_map_clear(&symbols->function_entries);
    free(symbols);
}

uint64_t symbols_address_of_offset(const struct symbols *symbols, uint64_t file_offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && file_offset - segment.p_offset < segment.p_filesz)
            return file_offset - segment.p_offset + segment.p_vaddr;
    return 0;
}

const unsigned char *symbols_bytes_at(const struct symbols *symbols, uint64_t address,
                                      uint64_t size_bytes)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++) {
        uint64_t distance = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && segment.p_offset <= symbols->file_size_bytes &&
            segment.p_filesz <= symbols->file_size_bytes - segment.p_offset &&
            distance < segment.p_filesz && size_bytes <= segment.p_filesz - distance)
            return symbols->file_bytes + segment.p_offset + distance;
    }
    return NULL;
}

const struct symbol *symbols_named(const struct symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++) {
        size_t length = 0;
        const char *start = c_name(symbols->by_address[i].name, &length);
        if (length == strlen(name) && memcmp(start, name, length) == 0)
            return &symbols->by_address[i];
    }
    return NULL;
}

static size_t count_up_to(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0;
    for (size_t high = symbols ? symbols->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (symbols->by_address[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct symbol *symbols_holding(const struct symbols *symbols, uint64_t address)
{
    size_t count = count_up_to(symbols, address);
    const struct symbol *symbol = count ? &symbols->by_address[count - 1] : NULL;
    return symbol && address - symbol->address < symbol->size_bytes ? symbol : NULL;
}

const struct symbol *symbols_starting_at(const struct symbols *symbols, uint64_t address)
{
    size_t count = count_up_to(symbols, address);
    const struct symbol *symbol = count ? &symbols->by_address[count - 1] : NULL;
    return symbol && symbol->address == address ? symbol : NULL;
}

char *symbols_name_around(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = symbols_holding(symbols, address);
    return symbol ? symbols_readable_name(symbol) : NULL;
}

char *symbols_name_after(const struct symbols *symbols, uint64_t address, const char *prefix)
{
    size_t prefix_length = strlen(prefix);
    char *found = NULL;
    for (size_t i = count_up_to(symbols, address);
         i > 0 && symbols->by_address[i - 1].address == address; i--) {
        size_t length = 0;
        const char *name = c_name(symbols->by_address[i - 1].name, &length);
        if (length <= prefix_length || strncmp(name, prefix, prefix_length) != 0)
            continue;
        SCOPED char *earlier = found;
        found = checked(strndup(name + prefix_length, length - prefix_length));
        if (earlier && strcmp(earlier, found) != 0) {
            free(found);
            return NULL;
        }
    }
    return found;
}

char *symbols_readable_name(const struct symbol *symbol)
{
    char *rust_name = rust_readable_name(symbol->name);
    if (rust_name)
        return rust_name;
    /* Loaded only when needed, so that the collector starts fast and builds without C++. */
    static char *(*demangle)(const char *, char *, size_t *, int *);
    bool is_mangled = strncmp(symbol->name, "_Z", 2) == 0;
    if (is_mangled && !demangle) {
        errno = 0;
        void *library = dlopen(DEMANGLING_LIBRARY, RTLD_LAZY);
        if (!library)
            read_failure_after_library(DEMANGLING_LIBRARY);
        demangle = library ? (__typeof__(demangle))dlsym(library, "__cxa_demangle") : NULL;
    }
    int status = 0;
    char *readable = is_mangled && demangle ? demangle(symbol->name, NULL, NULL, &status) : NULL;
    return readable ? readable : checked(strdup(symbol->name));
}

char *symbols_source_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file)
        return NULL;
    return file[0] != '/' && folder && folder[0] == '/' ? formatted("%s/%s", folder, file)
                                                        : checked(strdup(file));
}

/* We cannot use dwfl_module_addrdie: it needs .debug_aranges, which clang leaves out. */
Dwarf_Die *symbols_unit_holding(const struct symbols *symbols, uint64_t *address)
{
    if (!symbols)
        return NULL;
    Dwarf_Addr bias = 0;
    errno = 0;
    if (!dwfl_module_getdwarf(symbols->module, &bias)) {
        if (errno)
            read_failure_after_library(
                dwfl_module_info(symbols->module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
        return NULL;
    }
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(symbols->module, unit, &bias));)
        if (dwarf_haspc(unit, *address + symbols->bias - bias) == 1) {
            *address += symbols->bias - bias;
            return unit;
        }
    return NULL;
}

char *symbols_source_line(const struct symbols *symbols, uint64_t address, int *line)
{
    Dwarf_Die *unit = symbols_unit_holding(symbols, &address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    if (!row || dwarf_lineno(row, line) != 0)
        return NULL;
    return symbols_source_path(unit, dwarf_linesrc(row, NULL, NULL));
}
