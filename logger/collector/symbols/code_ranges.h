/* Where a file's functions lie. A stripped file still tells, through its call frame information,
 * and hand-written assembly through its symbols. */
#pragma once

#include "symbols/symbols.h"

/* Returns them sorted and without overlaps. They belong to `symbols`. */
const struct code_range *code_ranges_of(struct symbols *symbols, size_t *count);

/* Returns NULL if the address is in no known function. */
const struct code_range *code_range_around(struct symbols *symbols, uint64_t address);

/* The start of its function. All that lies between two known functions counts as one, as assembly
 * without symbols does. An address outside the code is returned as it is. */
uint64_t code_piece_start(struct symbols *symbols, uint64_t address);

/* Goes through the executable sections. Begin with NULL. */
Elf_Scn *code_section_after(const struct symbols *symbols, Elf_Scn *section,
                            struct code_range *range);
