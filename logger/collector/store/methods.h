/* The table `methods`: the program's functions that call trees and stacks name. */
#pragma once

#include "store/table.h"
#include "symbols/modules.h"
#include "symbols/source_frames.h"

/* Adds the row if need be, and returns its id. `module` is NULL if it is unknown. */
int64_t method_row_of_frame(int64_t image_id, const struct module *module,
                            const struct source_frame *frame);

/* Looks up a place of method_tree.h. Returns the id of its method or, as the detail, that of its
 * ecall or ocall. Both are 0 if the place is not to be shown. */
struct id_pair row_of_place(uint64_t place);
