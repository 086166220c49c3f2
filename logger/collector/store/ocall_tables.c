/* Adds and names an image's ocalls in `functions`, from the table that the program passed. */
#include "runtimes/runtime.h"
#include "store/enclaves.h"
#include "store/functions.h"
#include "symbols/modules.h"

static struct id_map stored_tables; /* by image and catalog entry */

static bool add_ocalls(UNUSED struct lane *lane, const struct event *event)
{
    int64_t image_id = enclave_row(event->first).detail;
    if (!image_id)
        return false;
    /* One table serves every instance that a program makes of an enclave. */
    uint64_t done_key = (uint64_t)image_id << 32 | event->second;
    if (id_map_find(&stored_tables, done_key))
        return true;
    size_t size_bytes = 0;
    SCOPED struct table_entry *table =
        spool_read_entry(store.spool, event->second, ENTRY_TABLE, sizeof *table, &size_bytes);
    if (!table)
        return false;
    cache_add(&stored_tables, done_key, (struct id_pair){0});
    const struct code_address *bridges = (const struct code_address *)(table + 1);
    size_t count = (size_bytes - sizeof *table) / sizeof *bridges;

    struct code_location code = locate_code(store.spool, table->table);
    const struct runtime *runtime = runtime_of(code.symbols);
    SCOPED char *interface = runtime->interface_name(code.symbols, code.address);
    STORE_SQL("UPDATE images SET interface = coalesce(interface, ?),"
              " ocall_count = coalesce(ocall_count, ?) WHERE id = ?",
              TEXT(interface), INT(count), INT(image_id));
    for (size_t index = 0; index < count; index++) {
        code = locate_code(store.spool, bridges[index]);
        SCOPED char *name = runtime->ocall_name(code.symbols, code.address, interface);
        function_name_if_nameless(function_row(image_id, true, (int32_t)index), name);
    }
    functions_drop_shared_names(image_id);
    return true;
}

REGISTER_TABLE(.handlers[RECORD_OCALL_TABLE] = add_ocalls)
