/* Writes the facts that do not fit a record. Each function returns an entry number, or 0. */
#pragma once

#include "base/loaded_files.h"
#include "spool_format.h"

uint32_t catalog_add(enum entry_type type, const void *fixed, size_t fixed_bytes, const void *tail,
                     size_t tail_bytes);
uint32_t catalog_add_text(const char *text);
uint32_t catalog_add_module(const char *path, struct file_stamp stamp);

/* Remembers the last module, since neighbouring addresses mostly share one. Zero it first. */
struct code_locator {
    struct loaded_segment segment;
    uint32_t module_entry;
};

/* Says where in which file an address of this process lies. Hold the process's lock. */
struct code_address catalog_locate(struct code_locator *locator, uintptr_t address);
