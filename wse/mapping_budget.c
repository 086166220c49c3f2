#include "mapping_budget.h"

#include "base/kernel.h"
#include "base/mappings.h"

#define USUAL_LIMIT 65530
#define MAPPINGS_PER_PAGE 2 /* opening one can split a mapping in three */
#define LEAST_SHARE 64      /* counting is slow, so it must not be needed often */
#define PAGES_WHILE_BLIND 1024

static size_t read_limit(void)
{
    char text[16] = "";
    kernel_read_text("/proc/sys/vm/max_map_count", text, sizeof text);
    size_t limit = 0;
    for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
        limit = 10 * limit + (size_t)(*digit - '0');
    return limit ? limit : USUAL_LIMIT;
}

static bool count_mapping(struct mapping_line line, void *count)
{
    (void)line;
    ++*(size_t *)count;
    return true;
}

size_t mapping_budget_pages(void)
{
    size_t limit = read_limit();
    size_t count = 0;
    /* Counting needs a free descriptor. If mappings do run out, opening a page will fail. */
    if (!mappings_visit(count_mapping, &count))
        return PAGES_WHILE_BLIND;
    size_t ceiling = limit - limit / 4;
    return count + limit / LEAST_SHARE < ceiling ? (ceiling - count) / MAPPINGS_PER_PAGE : 0;
}
