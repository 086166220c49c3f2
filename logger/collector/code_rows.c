#include "code_rows.h"

#include "enclave_rows.h"
#include "memory.h"
#include "symbols.h"

#include <string.h>

static struct symbols *open_if_unchanged(const char *path, struct file_stamp stamp)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    struct file_stamp now = file_stamp_of(&file);
    return memcmp(&now, &stamp, sizeof stamp) == 0 ? symbols_open(path, path) : NULL;
}

static size_t module_position(struct store *store, const char *path, struct file_stamp stamp)
{
    for (size_t i = 0; i < store->module_count; i++)
        if (strcmp(store->modules[i].path, path) == 0 &&
            memcmp(&store->modules[i].stamp, &stamp, sizeof stamp) == 0)
            return i;
    store->modules = grown(store->modules, store->module_count, sizeof *store->modules);
    store->modules[store->module_count] =
        (struct module){checked(strdup(path)), stamp, open_if_unchanged(path, stamp)};
    return store->module_count++;
}

const struct module *module_of(struct store *store, uint64_t entry)
{
    const struct id_pair *known = id_map_find(&store->module_positions, entry);
    if (known)
        return &store->modules[known->id];
    SCOPED struct module_entry *module =
        spool_read_entry(store->spool, entry, ENTRY_MODULE, sizeof *module, NULL);
    if (!module)
        return NULL;
    size_t position = module_position(store, (const char *)(module + 1), module->stamp);
    id_map_add(&store->module_positions, entry, (struct id_pair){(int64_t)position, 0});
    return &store->modules[position];
}

const struct module *module_of_enclave(struct store *store, uint32_t entry)
{
    SCOPED struct enclave_entry *enclave =
        spool_read_entry(store->spool, entry, ENTRY_ENCLAVE, sizeof *enclave, NULL);
    if (!enclave)
        return NULL;
    const char *path = (const char *)(enclave + 1);
    SCOPED char *readable_path = enclave_readable_path(store, enclave);
    /* No file has this stamp, so the image is read from its copy. */
    struct file_stamp stamp = {.modified_ns = hash_bytes(readable_path, strlen(readable_path))};
    size_t position = module_position(store, path, stamp);
    struct module *module = &store->modules[position];
    if (!module->symbols)
        module->symbols = symbols_open(readable_path, path[0] ? path : readable_path);
    return module;
}

struct place {
    const char *module_path;
    const struct symbols *symbols;
    uint64_t address; /* the file offset, where there are no symbols */
};

static struct place place_of(struct store *store, struct code_address code)
{
    const struct module *module = module_of(store, code.module_entry);
    if (!module)
        return (struct place){0};
    return (struct place){module->path, module->symbols,
                          module->symbols
                              ? symbols_address_of_offset(module->symbols, code.file_offset)
                              : code.file_offset};
}

static char *name_around(struct place place, uint64_t address)
{
    const struct symbol *symbol = place.symbols ? symbols_around(place.symbols, address) : NULL;
    return symbol ? symbols_readable_name(symbol) : NULL;
}

static int64_t add_site(struct store *store, const struct site_entry *site)
{
    /* A return address may belong to the next line, so the byte before it is looked up. Where the
     * wrapper was inlined, the program's own code is already the first frame. */
    int line = 0;
    struct place place = place_of(store, site->in_wrapper);
    SCOPED char *file =
        place.symbols ? symbols_inlining_line(place.symbols, place.address - 1, &line) : NULL;
    if (!file) {
        place = place_of(store, site->address);
        file = place.symbols ? symbols_source_line(place.symbols, place.address - 1, &line) : NULL;
    }
    if (!place.module_path || !place.module_path[0])
        return CALL_VALUE_NULL;
    SCOPED char *symbol = name_around(place, place.address - 1);
    return SQL(&store->database,
               "INSERT INTO call_sites VALUES (NULL, ?, ?, ?, ?, ?)"
               " ON CONFLICT DO UPDATE SET line = line RETURNING id",
               TEXT(place.module_path), INT(place.address), TEXT(symbol), TEXT(file),
               INT_OR_NULL(line));
}

struct id_pair site_row(struct store *store, uint32_t entry)
{
    const struct id_pair *known = id_map_find(&store->sites, entry);
    if (known)
        return *known;
    SCOPED struct site_entry *site =
        spool_read_entry(store->spool, entry, ENTRY_SITE, sizeof *site, NULL);
    if (!site)
        return (struct id_pair){0};
    return id_map_add(&store->sites, entry,
                      (struct id_pair){add_site(store, site), site->ecall_index});
}

char *routine_name(struct store *store, uint32_t site_entry)
{
    SCOPED struct site_entry *site =
        spool_read_entry(store->spool, site_entry, ENTRY_SITE, sizeof *site, NULL);
    if (!site)
        return NULL;
    struct place place = place_of(store, site->address);
    return name_around(place, place.address);
}

static char *name_after(struct place place, const char *prefix)
{
    return place.symbols ? symbols_name_after(place.symbols, place.address, prefix) : NULL;
}

bool ocall_rows_add(struct store *store, int64_t image_id, uint32_t table_entry)
{
    /* One table serves every instance that a program makes of an enclave. */
    uint64_t done_key = (uint64_t)image_id << 32 | table_entry;
    if (id_map_find(&store->named_tables, done_key))
        return true;
    size_t size_bytes = 0;
    SCOPED struct table_entry *table =
        spool_read_entry(store->spool, table_entry, ENTRY_TABLE, sizeof *table, &size_bytes);
    if (!table)
        return false;
    id_map_add(&store->named_tables, done_key, (struct id_pair){0});
    const struct code_address *bridges = (const struct code_address *)(table + 1);
    size_t count = (size_bytes - sizeof *table) / sizeof *bridges;

    /* The table's own name gives the exact prefix of its bridges' names. */
    SCOPED char *interface = name_after(place_of(store, table->table), OCALL_TABLE_PREFIX);
    SCOPED char *prefix = interface ? formatted("%s_", interface) : NULL;
    SQL(&store->database,
        "UPDATE images SET interface = coalesce(interface, ?),"
        " ocall_count = coalesce(ocall_count, ?) WHERE id = ?",
        TEXT(interface), INT(count), INT(image_id));
    for (size_t index = 0; index < count; index++) {
        SCOPED char *name = prefix ? name_after(place_of(store, bridges[index]), prefix) : NULL;
        int64_t function_id = function_row(store, image_id, true, (int32_t)index);
        if (name)
            function_row_name_if_nameless(store, function_id, name);
    }
    return true;
}
