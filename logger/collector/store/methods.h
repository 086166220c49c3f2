/* The table `methods`: the program's functions that the call trees name. */
#pragma once

#include "store/table.h"

/* Looks up a place of method_tree.h. Returns the id of its method or, as the detail, that of its
 * ecall or ocall. Both are 0 if the place is not to be shown. */
struct id_pair row_of_place(uint64_t place);
