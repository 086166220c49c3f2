/* Open Enclave: how its files are known, and the names of its generated code and its own calls. */
#include "base/memory.h"
#include "runtimes/openenclave/properties.h"
#include "runtimes/relocations.h"

#include <string.h>

#define MOST_ECALLS 1000000
#define OCALL_TABLE_ENDING "_ocall_function_table"

/* The generated code calls this, and may lie in another file than the host library. */
#define CREATION_FUNCTION "oe_create_enclave"

static bool has_dynamic_symbol(const struct symbols *file, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);
            if (found && strcmp(found, name) == 0)
                return true;
        }
    }
    return false;
}

static bool owns(const struct symbols *file)
{
    return properties_are_present(file) || symbols_named(file, CREATION_FUNCTION) ||
           has_dynamic_symbol(file, CREATION_FUNCTION);
}

/* The library does not carry its version, and serves both modes. */
static struct library_facts describe_library(const char *file_name, const struct symbols *library)
{
    (void)file_name, (void)library;
    return (struct library_facts){.runtime = "openenclave"};
}

static const struct symbol *ecall_table_symbol(const struct symbols *image)
{
    const struct symbol *table = symbols_named(image, "oe_ecalls_table");
    return table ? table : symbols_named(image, "__oe_ecalls_table"); /* in earlier releases */
}

static struct ecall_entry *read_ecalls(const struct symbols *image, size_t *count)
{
    const struct symbol *table = ecall_table_symbol(image);
    *count = table ? table->size_bytes / sizeof(uint64_t) : 0;
    if (!*count || *count > MOST_ECALLS) {
        *count = 0;
        return NULL;
    }
    struct id_map targets = relocations_read(image);
    struct ecall_entry *entries = allocate_zeroed(*count, sizeof *entries);
    for (size_t i = 0; i < *count; i++) {
        const struct id_pair *target = id_map_find(&targets, table->address + i * sizeof(uint64_t));
        entries[i].bridge_address = target ? (uint64_t)target->id : 0;
    }
    id_map_clear(&targets);
    return entries;
}

/* oeedger8r generates the names ecall_ECALL, _INTERFACE_ocall_function_table and ocall_OCALL. */
static char *ecall_name(const struct symbols *image, uint64_t bridge_address)
{
    return symbols_name_after(image, bridge_address, "ecall_");
}

static char *interface_name(const struct symbols *host, uint64_t ocall_table_address)
{
    SCOPED char *name = symbols_name_after(host, ocall_table_address, "_");
    const char *ending = name ? strstr(name, OCALL_TABLE_ENDING) : NULL;
    const char *start = name && name[0] == '_' ? name + 1 : name; /* earlier releases have two */
    return ending && ending > start ? checked(strndup(start, (size_t)(ending - start))) : NULL;
}

static char *ocall_name(const struct symbols *host, uint64_t bridge_address, const char *interface)
{
    (void)interface;
    return symbols_name_after(host, bridge_address, "ocall_");
}

/* Through these the runtime calls constructors, exit handlers and exception handlers. */
static const char *const bridge_like_functions[] = {
    "oe_call_init_functions", "oe_call_fini_functions", "oe_call_atexit_functions",
    "oe_real_exception_dispatcher", NULL};

/* oe_call_host_function_internal is not among them: it also waits for switchless workers. */
static const char *const crossing_functions[] = {
    "oe_ocall",    "_handle_exit", "__morestack", "_exit_enclave",
    "oe_asm_exit", "oe_setjmp",    "oe_longjmp",  NULL};

static struct runtime open_enclave = {
    .owns = owns,
    .describe_library = describe_library,
    .describe_image = properties_describe_image,
    .list_regions = properties_list_regions,
    .ecall_table_symbol = ecall_table_symbol,
    .read_ecalls = read_ecalls,
    .hides_switchless_ecalls = true,
    .ecall_name = ecall_name,
    .interface_name = interface_name,
    .ocall_name = ocall_name,
    .entry_function = "oe_enter",
    .bridge_like_functions = bridge_like_functions,
    .crossing_functions = crossing_functions,
    .sync_ocall_names[SYNC_WAKE_AND_WAIT] = "oe_sgx_thread_wake_wait_ocall",
};

__attribute__((constructor)) static void register_open_enclave(void)
{
    runtime_register(&open_enclave);
}
