#include "catalog.h"

#include "base/kernel.h"
#include "session.h"

#include <string.h>

uint32_t catalog_add(enum entry_type type, const void *fixed, size_t fixed_bytes, const void *tail,
                     size_t tail_bytes)
{
    if (!session)
        return 0;
    struct entry_header header = {type, (uint32_t)(fixed_bytes + tail_bytes)};
    uint64_t offset = catalog_reserve(session, header);
    if (offset / CATALOG_UNIT_BYTES > UINT32_MAX)
        return 0;

    int file = session_open_file(SPOOL_CATALOG, O_WRONLY);
    long error = file < 0 ? file : session_write_file(file, &header, sizeof header, offset);
    if (!error)
        error = session_write_file(file, fixed, fixed_bytes, offset + sizeof header);
    if (!error)
        error = session_write_file(file, tail, tail_bytes, offset + sizeof header + fixed_bytes);
    kernel_close(file);
    if (error)
        session_report_disk_error(error);
    return error ? 0 : (uint32_t)(offset / CATALOG_UNIT_BYTES);
}

uint32_t catalog_add_text(const char *text)
{
    return catalog_add(ENTRY_TEXT, NULL, 0, text, strlen(text));
}

uint32_t catalog_add_module(const char *path)
{
    struct stat file = {0};
    KERNEL(SYS_stat, path, &file);
    struct module_entry entry = {file_stamp_of(&file)};
    return catalog_add(ENTRY_MODULE, &entry, sizeof entry, path, strlen(path));
}

struct code_address catalog_locate(struct code_locator *locator, uintptr_t address)
{
    struct mapping *mapping = &locator->mapping;
    if (!mapping_holds(mapping, address)) {
        if (!mapping_find(address, mapping))
            return (struct code_address){0};
        locator->module_entry = catalog_add_module(mapping->path);
    }
    return (struct code_address){locator->module_entry,
                                 address - mapping->start + mapping->file_offset};
}
