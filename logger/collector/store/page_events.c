/* The table `page_events`: pages that were evicted from the EPC, or loaded back. */
#include "store/epc_enclaves.h"
#include "store/lanes.h"

static bool add_page_event(struct lane *lane, const struct event *event)
{
    lane->latest_ns = event->time_ns;
    const struct paging_event *page = event->payload;
    if (event->payload_bytes < sizeof *page || page->time_ns != event->time_ns ||
        !is_possible(page->address))
        return false;
    int64_t owner_id = epc_enclave_row(page->enclave, page->address);
    int64_t claimant_id = epc_enclave_row(page->claimant, 0);
    if (owner_id)
        STORE_SQL("INSERT INTO page_events VALUES (?, ?, ?, ?, ?, ?, ?)", INT(page->time_ns),
                  INT(page->is_page_in), INT(owner_id), INT_OR_NULL(page->address),
                  INT_OR_NULL(page->tid), INT_IF(page->is_page_in, page->duration_ns),
                  INT_OR_NULL(claimant_id));
    return owner_id;
}

REGISTER_TABLE(.handlers[RECORD_PAGING] = add_page_event)
