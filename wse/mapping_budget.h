/* Each open page between closed ones is a mapping of its own, and a process may have only
 * vm.max_map_count of them. The estimator leaves the last quarter to the program. */
#pragma once

#include <stddef.h>

/* How many pages can be opened before it is time to ask again; 0 if too few to go on with. */
size_t mapping_budget_pages(void);
