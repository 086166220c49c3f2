#include "mapping_budget.h"

#include "kernel.h"
#include "mappings.h"

#define USUAL_LIMIT 65530
#define MAPPINGS_PER_PAGE 2 /* opening one can split a mapping in three */
#define LEAST_SHARE 64      /* counting is slow, so it must not be needed often */
#define PAGES_WHILE_BLIND 1024

static size_t read_limit(void)
{
    char text[16] = "";
    int file = kernel_open(AT_FDCWD, "/proc/sys/vm/max_map_count", O_RDONLY);
    KERNEL(SYS_read, file, text, sizeof text - 1);
    kernel_close(file);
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
    /* Without a free descriptor, say. If mappings do run out, opening a page tells. */
    if (!mappings_visit(count_mapping, &count))
        return PAGES_WHILE_BLIND;
    size_t ceiling = limit - limit / 4;
    return count + limit / LEAST_SHARE < ceiling ? (ceiling - count) / MAPPINGS_PER_PAGE : 0;
}
