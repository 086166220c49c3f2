/* A piece of code with one unwind table: a segment of a host's file, or an enclave. */
#pragma once

#include "unwind_tables.h"

struct code_unit {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias; /* what was added to the file's own addresses */
    struct unwind_table *table;
};

static inline bool code_unit_holds(const struct code_unit *unit, uintptr_t address)
{
    return address >= unit->start && address < unit->end;
}
