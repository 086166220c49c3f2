/* This process's memory, as /proc shows it. All of this opens files, so an ordinary recording
 * uses it only until the first enclave exists; loaded_files.h serves after that. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t file_offset;
    char path[PATH_MAX];
};

static inline bool mapping_holds(const struct mapping *mapping, uintptr_t address)
{
    return address >= mapping->start && address < mapping->end;
}

struct mapping_line {
    uintptr_t start;
    uintptr_t end;
    uint64_t file_offset;
    const char *permissions; /* such as "r-xp" */
    const char *path;        /* empty unless it is mapped from a file; see `mapping_line_path` */
};

/* Gives the path with its newlines, which /proc spells out. */
void mapping_line_path(struct mapping_line line, char path[PATH_MAX]);

/* Goes through the mappings in order, while `visit` returns true. It fails without /proc. */
typedef bool (*mapping_visitor)(struct mapping_line line, void *context);
bool mappings_visit(mapping_visitor visit, void *context);

/* Returns false if `address` is not mapped from a file. */
bool mapping_find(uintptr_t address, struct mapping *found);

/* This cannot fault, and needs no change of permissions: no page is ever writable and executable.
 */
bool memory_write(uintptr_t address, const void *bytes, size_t size_bytes);

struct mapped_file {
    const unsigned char *bytes; /* NULL if it could not be mapped */
    size_t size_bytes;
};

struct mapped_file mapped_file_open(const char *path);
void mapped_file_close(struct mapped_file file);

bool file_holds(const char *path, const char *text);
