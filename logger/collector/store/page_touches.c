/* The table `page_touches`: the first access to a page in a window. */
#include "store/enclaves.h"

static bool add_touch(UNUSED struct lane *lane, const struct event *event)
{
    int64_t enclave_id = enclave_row(event->first).id;
    if (event->second >= enclave_page_count(enclave_id))
        return false;
    STORE_SQL("INSERT INTO page_touches VALUES (?, ?, ?)", INT(enclave_id), INT(event->time_ns),
              INT(event->second));
    return true;
}

REGISTER_TABLE(.handlers[RECORD_PAGE_TOUCH] = add_touch)
