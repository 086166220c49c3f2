/* Turns a file's call frame information into the rows of unwind_format.h. */
#pragma once

#include "symbols/symbols.h"
#include "unwind_format.h"

struct unwind_rows {
    struct unwind_row *items; /* free it */
    size_t count;
};

/* With `reads_debug_frame`, functions that .eh_frame lacks are sought in the debug information. */
struct unwind_rows unwind_rows_make(struct symbols *symbols, bool reads_debug_frame);

/* These change the rows of the function that holds `address`. The first says if there is one. */
bool unwind_rows_mark(struct unwind_rows *rows, struct symbols *symbols, uint64_t address,
                      enum unwind_mark mark);
void unwind_rows_make_outermost(struct unwind_rows *rows, struct symbols *symbols,
                                uint64_t address);
