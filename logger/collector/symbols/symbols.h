/* Names and source lines of an ELF file, from its own tables or from a separate debug file. */
#pragma once

#include "base/id_map.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct symbol {
    uint64_t address;
    uint64_t size_bytes;
    const char *name;
};

struct code_range {
    uint64_t start;
    uint64_t end;
    bool is_described;    /* by .eh_frame */
    bool is_continuation; /* of the function that the range before it begins */
};

/* Addresses are the file's own virtual addresses. */
struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    uint64_t bias;
    const unsigned char *file_bytes;
    size_t file_size_bytes;
    struct symbol *by_address;
    size_t count;

    /* These are filled when they are first needed, by code_ranges.c and source_frames.c. */
    struct code_range *ranges;
    size_t range_count;
    bool has_listed_ranges;
    struct id_map function_entries;
};

/* Returns NULL unless it is a 64-bit ELF file.
 * symbols_close, the two symbols_name_* and symbols_source_line accept that NULL.
 * Any function here may report a failed read, as read_failure.h describes. */
struct symbols *symbols_open(const char *path);

/* The same for a copy, whose descriptor it takes over. A debug file is sought beside the original.
 */
struct symbols *symbols_read(int file, const char *original_path);
void symbols_close(struct symbols *symbols);

/* Returns 0 if no segment holds that offset. */
uint64_t symbols_address_of_offset(const struct symbols *symbols, uint64_t file_offset);

/* Returns NULL unless the file holds the whole range. */
const unsigned char *symbols_bytes_at(const struct symbols *symbols, uint64_t address,
                                      uint64_t size_bytes);

const struct symbol *symbols_named(const struct symbols *symbols, const char *name);

/* Both return NULL if there is no such symbol. */
const struct symbol *symbols_holding(const struct symbols *symbols, uint64_t address);
const struct symbol *symbols_starting_at(const struct symbols *symbols, uint64_t address);

/* What follows `prefix` in the C name of the symbol at `address`. NULL if there is none, or if
 * several were folded into one: no name is better than a wrong one. Free it. */
char *symbols_name_after(const struct symbols *symbols, uint64_t address, const char *prefix);

/* Returns the demangled name of the symbol that holds `address`, or NULL. Free it. */
char *symbols_name_around(const struct symbols *symbols, uint64_t address);

/* Returns the symbol's demangled name. Free it. */
char *symbols_readable_name(const struct symbol *symbol);

/* Returns the source file's path, or NULL, and sets `line`. Free the path. */
char *symbols_source_line(const struct symbols *symbols, uint64_t address, int *line);

/* Finds the compilation unit, and converts `address` to that unit's addresses. */
Dwarf_Die *symbols_unit_holding(const struct symbols *symbols, uint64_t *address);

/* Makes a unit's file name absolute. Returns NULL if `file` is. Free the path. */
char *symbols_source_path(Dwarf_Die *unit, const char *file);
