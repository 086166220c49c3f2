#include "range.h"

#include "base/mappings.h"

#define EXTRA_SPARE_MAPPINGS 16

/* Each page has these bits. A page without permissions, such as a guard, is never closed. */
enum {
    PERMISSIONS = PROT_READ | PROT_WRITE | PROT_EXEC,
    CLOSED = 0x10,
    TOUCHED_IN_WINDOW = 0x20,
    TOUCHED_EVER = 0x40,
};

static long protect(const struct range *range, size_t first_page, size_t end_page, int protection)
{
    return KERNEL(SYS_mprotect, range->base + first_page * PAGE_BYTES,
                  (end_page - first_page) * PAGE_BYTES, protection);
}

void range_note_permissions(struct range *range, size_t first_page, size_t end_page, int protection)
{
    for (size_t page = first_page; page < end_page; page++)
        range->pages[page] = (unsigned char)((range->pages[page] & ~(PERMISSIONS | CLOSED)) |
                                             (protection & PERMISSIONS));
}

static bool note_mapping(struct mapping_line line, void *context)
{
    struct range *range = context;
    uintptr_t end = range->base + range->page_count * PAGE_BYTES;
    uintptr_t from = line.start > range->base ? line.start : range->base;
    uintptr_t to = line.end < end ? line.end : end;
    int protection = (line.permissions[0] == 'r' ? PROT_READ : 0) |
                     (line.permissions[1] == 'w' ? PROT_WRITE : 0) |
                     (line.permissions[2] == 'x' ? PROT_EXEC : 0);
    if (from < to && protection) {
        range_note_permissions(range, (from - range->base) / PAGE_BYTES,
                               (to - range->base) / PAGE_BYTES, protection);
        range->spare_count += 2;
        /* The pieces of a private mapping join again only if it was written before it was split. */
        if ((protection & PROT_WRITE) && line.permissions[3] == 'p')
            KERNEL(SYS_madvise, from, PAGE_BYTES, MADV_POPULATE_WRITE);
    }
    return line.end < end;
}

/* Closing joins the range's mappings into one. So that they can be split again, however many the
 * program makes meanwhile, as many are held back. */
static void hold_spare_mappings(struct range *range)
{
    range->spare_count += EXTRA_SPARE_MAPPINGS;
    range->spare_mappings = kernel_map(range->spare_count * PAGE_BYTES, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    for (size_t i = 0; range->spare_mappings && i < range->spare_count; i += 2)
        KERNEL(SYS_mprotect, range->spare_mappings + i * PAGE_BYTES, PAGE_BYTES, PROT_READ);
}

struct range *range_create(uintptr_t base, size_t page_count)
{
    struct range *range = kernel_allocate(sizeof *range + page_count);
    if (!range)
        return NULL;
    range->base = base;
    range->page_count = page_count;
    if (!mappings_visit(note_mapping, range) || !range->spare_count) {
        KERNEL(SYS_munmap, range, sizeof *range + page_count);
        return NULL;
    }
    hold_spare_mappings(range);
    return range;
}

void range_destroy(struct range *range)
{
    if (range->spare_mappings)
        KERNEL(SYS_munmap, range->spare_mappings, range->spare_count * PAGE_BYTES);
    for (size_t first = 0, end = 0; first < range->page_count; first = end) {
        int protection = range->pages[first] & PERMISSIONS;
        while (end < range->page_count && (range->pages[end] & PERMISSIONS) == protection)
            end++;
        if (protection)
            protect(range, first, end, protection);
    }
    KERNEL(SYS_munmap, range, sizeof *range + range->page_count);
}

long range_close(struct range *range, size_t first_page, size_t end_page)
{
    long error = 0;
    for (size_t page = first_page; page < end_page && !error; page++) {
        size_t start = page;
        bool has_open_page = false;
        for (; page < end_page && (range->pages[page] & PERMISSIONS); page++) {
            has_open_page |= !(range->pages[page] & CLOSED);
            range->pages[page] |= CLOSED;
        }
        if (has_open_page)
            error = protect(range, start, page, PROT_NONE);
    }
    return error;
}

long range_open(struct range *range, size_t page)
{
    long error = protect(range, page, page + 1, range->pages[page] & PERMISSIONS);
    if (!error)
        range->pages[page] &= (unsigned char)~CLOSED;
    return error;
}

bool range_is_closed(const struct range *range, size_t page)
{
    return range->pages[page] & CLOSED;
}

bool range_note_touch(struct range *range, size_t page)
{
    bool is_first = !(range->pages[page] & TOUCHED_IN_WINDOW);
    range->window_pages += is_first;
    range->ever_pages += !(range->pages[page] & TOUCHED_EVER);
    range->pages[page] |= TOUCHED_IN_WINDOW | TOUCHED_EVER;
    return is_first;
}

void range_forget_window(struct range *range)
{
    for (size_t page = 0; range->window_pages; page++) {
        if (range->pages[page] & TOUCHED_IN_WINDOW) {
            range->pages[page] &= (unsigned char)~TOUCHED_IN_WINDOW;
            range->window_pages--;
        }
    }
}
