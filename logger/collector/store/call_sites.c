#include "store/call_sites.h"

#include "symbols/modules.h"
#include "symbols/source_frames.h"

static struct id_map rows; /* by catalog entry */

static int64_t add_site(const struct site_entry *site)
{
    /* A return address may belong to the next line, so the byte before it is looked up. Where the
     * wrapper was inlined, the program's own code is already the first frame. */
    struct code_location code = locate_code(store.spool, site->in_wrapper);
    struct source_place call = source_inlining_place(code.symbols, code.address - 1);
    SCOPED char *file = call.file;
    if (!file) {
        code = locate_code(store.spool, site->address);
        file = symbols_source_line(code.symbols, code.address - 1, &call.line);
    }
    if (!code.module_path || !code.module_path[0])
        return SITE_IN_NO_FILE;
    SCOPED char *symbol = symbols_name_around(code.symbols, code.address - 1);
    STORE_SQL("INSERT OR IGNORE INTO call_sites VALUES (NULL, ?, ?, ?, ?, ?)",
              TEXT(code.module_path), INT(code.address), TEXT(symbol), TEXT(file),
              INT_OR_NULL(call.line));
    return STORE_SQL("SELECT id FROM call_sites WHERE module = ? AND address = ?",
                     TEXT(code.module_path), INT(code.address));
}

struct id_pair call_site_row(uint32_t entry)
{
    const struct id_pair *known = id_map_find(&rows, entry);
    if (known)
        return *known;
    SCOPED struct site_entry *site = READ_ENTRY(entry, ENTRY_SITE, sizeof *site);
    if (!site)
        return (struct id_pair){0};
    /* A snapshot may be taken long after the program's file was replaced. */
    int64_t id = row_recall(entry);
    if (!id && site->ecall_index != NO_ECALL)
        id = row_remember(entry, add_site(site));
    return cache_add(&rows, entry, (struct id_pair){id, site->ecall_index});
}
