#include "paging_rows.h"

#include "../../kprobe-module/include/paging_event.h"

#include <string.h>

enum { HAS_PID = 1, HAS_ADDRESS = 2 };

/* What is known of an enclave can grow, so each state of knowledge is looked up once. */
static int64_t epc_enclave_row(struct store *store, struct paging_enclave enclave, uint64_t address)
{
    if (!enclave.seen_ns)
        return 0;
    uint64_t key = enclave.seen_ns << 2 | (enclave.pid ? HAS_PID : 0) | (address ? HAS_ADDRESS : 0);
    const struct id_pair *known = id_map_find(&store->epc_enclaves, key);
    if (known)
        return known->id;
    int64_t id = SQL(&store->database,
                     "INSERT INTO epc_enclaves (seen_ns, pid, address) VALUES (?1, ?2, ?3)"
                     " ON CONFLICT DO UPDATE SET pid = coalesce(pid, ?2),"
                     " address = coalesce(address, ?3) RETURNING id",
                     INT(enclave.seen_ns), INT_OR_NULL(enclave.pid), INT_OR_NULL(address));
    store->tied_enclave_count = -1;
    return id_map_add(&store->epc_enclaves, key, (struct id_pair){id, 0}).id;
}

bool paging_rows_add(struct store *store, const struct lane_reader *lane, uint64_t time_ns)
{
    struct paging_event event;
    if (lane->payload_bytes < sizeof event)
        return false;
    memcpy(&event, lane->payload, sizeof event);
    if (event.time_ns != time_ns || !is_possible(event.address))
        return false;
    int64_t owner_id = epc_enclave_row(store, event.enclave, event.address);
    int64_t claimant_id = epc_enclave_row(store, event.claimant, 0);
    if (owner_id)
        SQL(&store->database, "INSERT INTO page_events VALUES (?, ?, ?, ?, ?, ?, ?)",
            INT(event.time_ns), INT(event.is_page_in), INT(owner_id), INT_OR_NULL(event.address),
            INT_OR_NULL(event.tid), INT_IF(event.is_page_in, event.duration_ns),
            INT_OR_NULL(claimant_id));
    return owner_id;
}

void paging_rows_tie_enclaves(struct store *store)
{
    if (!store->spool->session->paging_source[0])
        return;
    int64_t enclave_count = SQL(&store->database, "SELECT max(id) FROM enclaves");
    if (enclave_count == store->tied_enclave_count)
        return;
    store->tied_enclave_count = enclave_count;
    /* Threads may create enclaves at once, so the address decides. isgx puts the SECS at the end.
     */
    SQL(&store->database,
        "UPDATE epc_enclaves AS k SET enclave_id = ("
        " SELECT e.id FROM processes p JOIN enclaves e ON e.process_id = p.id WHERE p.pid = k.pid"
        " AND k.seen_ns - e.create_start_ns BETWEEN 0 AND e.create_duration_ns"
        " AND coalesce(k.address - e.base_address BETWEEN 0 AND e.size_bytes, 1)"
        " ORDER BY e.base_address IS NULL, e.create_start_ns DESC)"
        " WHERE pid IS NOT NULL AND NOT EXISTS (SELECT 1 FROM enclaves e WHERE e.id = k.enclave_id"
        " AND k.address - e.base_address BETWEEN 0 AND e.size_bytes)");
}

void paging_rows_forget_foreign_addresses(struct store *store)
{
    if (!store->spool->session->paging_source[0])
        return;
    database_run_script(
        &store->database,
        "PRAGMA secure_delete = ON;"
        "UPDATE epc_enclaves SET address = NULL WHERE enclave_id IS NULL;"
        "UPDATE page_events SET address = NULL WHERE address IS NOT NULL AND"
        " epc_enclave_id IN (SELECT id FROM epc_enclaves WHERE enclave_id IS NULL)");
}
