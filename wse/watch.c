#include "watch.h"

#include "base/text.h"
#include "base/warning.h"
#include "mapping_budget.h"
#include "record/lane.h"
#include "record/session.h"

#include <errno.h>

#define RETRY_SLOTS 256
/* One instruction can need several pages open at once, so with fewer it might never finish. */
#define FEWEST_OPEN_PAGES 64

struct lock watch_lock;

static struct range *_Atomic ranges;
static size_t budget_pages;
static size_t opened_since_closing;
static uint64_t closing_count;

bool watch_is_active(void)
{
    return ranges;
}

/* A touch belongs to a window by its time, so no two readings may be equal. */
static uint64_t next_moment_ns(void)
{
    static uint64_t latest_ns;
    uint64_t now_ns = monotonic_ns();
    return latest_ns = now_ns > latest_ns ? now_ns : latest_ns + 1;
}

static void record(enum record_type type, uint64_t time_ns, uint32_t entry, uint32_t detail)
{
    if (!session_is_closed())
        lane_record_alone(record_of(type, time_ns, entry, detail));
}

void watch_record_end(uint32_t entry, enum window_cause cause)
{
    static bool was_said[WINDOW_CAUSE_COUNT];
    record(RECORD_PAGE_WINDOW, next_moment_ns(), entry, cause);
    if (window_failure(cause) && !was_said[cause])
        WARN("the program runs on, but its working set is not measured from here: ",
             window_failure(cause));
    was_said[cause] = true;
}

static void end_range(struct range *range, enum window_cause cause)
{
    if (ranges == range)
        ranges = range->next;
    for (struct range *other = ranges; other; other = other->next)
        if (other->next == range)
            other->next = range->next;
    uint32_t entry = range->entry;
    range_destroy(range); /* first, since recording may need a mapping */
    watch_record_end(entry, cause);
}

static enum window_cause cause_of(long error)
{
    return error == -ENOMEM ? WINDOW_NO_MAPPINGS : WINDOW_REFUSED;
}

/* If it fails, the range is gone. */
static bool close_pages(struct range *range, size_t first_page, size_t end_page)
{
    closing_count++;
    long error = range_close(range, first_page, end_page);
    if (error)
        end_range(range, cause_of(error));
    return !error;
}

bool watch_overlaps(uintptr_t start, size_t size_bytes)
{
    for (const struct range *range = ranges; range; range = range->next)
        if (start < range->base + range->page_count * PAGE_BYTES &&
            range->base < start + size_bytes)
            return true;
    return false;
}

bool watch_begin(const struct enclave_entry *facts, uint32_t entry, bool is_registered)
{
    size_t page_count = facts->size_bytes / PAGE_BYTES;
    struct range *range = page_count && page_count <= UINT32_MAX
                              ? range_create(facts->base_address, page_count)
                              : NULL;
    if (!range) {
        watch_record_end(entry, WINDOW_NO_RANGE);
        return false;
    }
    range->id = facts->sgx_id;
    range->is_registered = is_registered;
    range->entry = entry;
    range->window_start_ns = next_moment_ns();
    range->next = ranges;
    ranges = range;
    budget_pages = 0;
    if (!close_pages(range, 0, page_count))
        return false;
    record(RECORD_PAGE_WINDOW, range->window_start_ns, entry, WINDOW_START);
    return true;
}

void watch_end(uint64_t id, bool is_registered)
{
    for (struct range *range = ranges, *next; range; range = next) {
        next = range->next;
        if (range->id == id && range->is_registered == is_registered)
            end_range(range, WINDOW_END);
    }
}

void watch_abandon_after_fork(void)
{
    for (struct range *range; (range = ranges);) {
        ranges = range->next;
        range_destroy(range);
    }
}

void watch_begin_window(enum window_cause cause, uint64_t start_ns)
{
    for (struct range *range = ranges, *next; range; range = next) {
        next = range->next;
        bool is_idle = !range->window_pages;
        if (range->window_start_ns >= start_ns ||
            !(is_idle || close_pages(range, 0, range->page_count)))
            continue;
        range_forget_window(range);
        range->window_start_ns = start_ns;
        record(RECORD_PAGE_WINDOW, start_ns, range->entry, cause);
    }
}

void watch_print(void)
{
    for (const struct range *range = ranges; range; range = range->next)
        WARN("enclave ", DECIMAL(range->id), ": ", DECIMAL(range->window_pages), " pages (",
             DECIMAL(range->window_pages * (PAGE_BYTES / 1024)), " KiB) in this window, ",
             DECIMAL(range->ever_pages), " since its start");
}

/* Closed neighbours join into one mapping. The counts stay exact: a page that is touched again only
 * faults again. The SGX driver's mappings never join, so on hardware this gains nothing. */
static void win_mappings_back(void)
{
    bool is_futile = opened_since_closing < FEWEST_OPEN_PAGES;
    for (struct range *range = ranges, *next; range && !is_futile; range = next) {
        next = range->next;
        close_pages(range, 0, range->page_count);
    }
    opened_since_closing = 0;
    budget_pages = is_futile ? 0 : mapping_budget_pages();
    while (!budget_pages && ranges)
        end_range(ranges, WINDOW_NO_MAPPINGS);
}

static void open_page(struct range *range, size_t page)
{
    if (!budget_pages)
        budget_pages = mapping_budget_pages();
    long error = budget_pages ? range_open(range, page) : -ENOMEM;
    /* Where the page stays closed, the access faults again. */
    if (error == -ENOMEM) {
        win_mappings_back();
    } else if (error) {
        end_range(range, WINDOW_REFUSED);
    } else {
        budget_pages--;
        opened_since_closing++;
        if (range_note_touch(range, page))
            record(RECORD_PAGE_TOUCH, next_moment_ns(), range->entry, (uint32_t)page);
    }
}

/* Another thread may have opened the page since this one faulted on it. So a fault is the program's
 * own only when it comes again, with nothing closed in between. */
static bool deserves_retry(uintptr_t address)
{
    static struct retry {
        long tid;
        uintptr_t address;
        uint64_t closing_count;
    } retries[RETRY_SLOTS];
    struct retry now = {KERNEL(SYS_gettid), address, closing_count};
    struct retry *last = &retries[now.tid % RETRY_SLOTS];
    bool is_repeated = last->tid == now.tid && last->address == now.address &&
                       last->closing_count == now.closing_count;
    *last = now;
    return !is_repeated;
}

bool watch_take_fault(uintptr_t address)
{
    for (struct range *range = ranges; range; range = range->next) {
        size_t page = (address - range->base) / PAGE_BYTES;
        if (page < range->page_count && range_is_closed(range, page)) {
            open_page(range, page);
            return true;
        }
    }
    return deserves_retry(address);
}

void watch_note_permissions(uintptr_t start, size_t size_bytes, int protection)
{
    uintptr_t end = start + size_bytes + PAGE_BYTES - 1;
    for (struct range *range = ranges, *next; range; range = next) {
        next = range->next;
        size_t first_page = start > range->base ? (start - range->base) / PAGE_BYTES : 0;
        size_t end_page = end > range->base ? (end - range->base) / PAGE_BYTES : 0;
        if (end_page > range->page_count)
            end_page = range->page_count;
        if (first_page >= end_page)
            continue;
        range_note_permissions(range, first_page, end_page,
                               protection == UNMAPPED ? PROT_NONE : protection);
        if (protection == UNMAPPED && end_page - first_page == range->page_count)
            end_range(range, WINDOW_END);
        else
            close_pages(range, first_page, end_page);
    }
}
