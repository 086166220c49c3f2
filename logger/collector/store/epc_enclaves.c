#include "store/epc_enclaves.h"

enum { HAS_PID = 1, HAS_ADDRESS = 2 };

static struct id_map ids;
static int64_t tied_enclave_count; /* -1 once there is a new row to tie */

/* A later event may add the enclave's pid or address, so the cache's key says which are known. */
int64_t epc_enclave_row(struct paging_enclave enclave, uint64_t address)
{
    if (!enclave.seen_ns)
        return 0;
    uint64_t key = enclave.seen_ns << 2 | (enclave.pid ? HAS_PID : 0) | (address ? HAS_ADDRESS : 0);
    const struct id_pair *known = id_map_find(&ids, key);
    if (known)
        return known->id;
    STORE_SQL("INSERT INTO epc_enclaves (seen_ns, pid, address) VALUES (?1, ?2, ?3)"
              " ON CONFLICT (seen_ns) DO UPDATE SET pid = coalesce(pid, ?2),"
              " address = coalesce(address, ?3)",
              INT(enclave.seen_ns), INT_OR_NULL(enclave.pid), INT_OR_NULL(address));
    int64_t id = STORE_SQL("SELECT id FROM epc_enclaves WHERE seen_ns = ?", INT(enclave.seen_ns));
    tied_enclave_count = -1;
    return cache_add(&ids, key, (struct id_pair){id, 0}).id;
}

/* Ties the kernel's enclaves to the program's. Pages are evicted while an enclave is still being
 * created, before it has a row, so this is tried at each commit. */
static void tie_to_enclaves(void)
{
    if (!store.spool->session->paging_source[0])
        return;
    int64_t enclave_count = STORE_SQL("SELECT max(id) FROM enclaves");
    if (enclave_count == tied_enclave_count)
        return;
    tied_enclave_count = enclave_count;
    /* Threads may create enclaves at the same time, so the address decides. The range includes
     * its end, because the isgx driver puts the SECS there. */
    STORE_SQL(
        "UPDATE epc_enclaves AS k SET enclave_id = ("
        " SELECT e.id FROM processes p JOIN enclaves e ON e.process_id = p.id WHERE p.pid = k.pid"
        " AND k.seen_ns - e.create_start_ns BETWEEN 0 AND e.create_duration_ns"
        " AND coalesce(k.address - e.base_address BETWEEN 0 AND e.size_bytes, 1)"
        " ORDER BY e.base_address IS NULL, e.create_start_ns DESC)"
        " WHERE pid IS NOT NULL AND NOT EXISTS (SELECT 1 FROM enclaves e WHERE e.id = k.enclave_id"
        " AND k.address - e.base_address BETWEEN 0 AND e.size_bytes)");
}

/* A trace must not show which pages another program's enclave touched. */
static void forget_foreign_addresses(void)
{
    if (!store.spool->session->paging_source[0])
        return;
    database_run_script(
        &store.database,
        "PRAGMA secure_delete = ON;"
        "UPDATE epc_enclaves SET address = NULL WHERE enclave_id IS NULL;"
        "UPDATE page_events SET address = NULL WHERE address IS NOT NULL AND"
        " epc_enclave_id IN (SELECT id FROM epc_enclaves WHERE enclave_id IS NULL)");
}

static void open_table(void)
{
    tied_enclave_count = 0;
}

REGISTER_TABLE(.open = open_table, .before_commit = tie_to_enclaves,
               .finish = forget_foreign_addresses)
