#include "catalog.h"

#include "base/kernel.h"
#include "content_index.h"
#include "lane.h"
#include "session.h"
#include "spool_files.h"

#include <string.h>

#define CELLS_TRIED 8

struct new_entry {
    struct entry_header header;
    const void *fixed;
    size_t fixed_bytes;
    const void *tail;
};

/* The process whose enclaves this one has: itself, or one that it was forked from. */
static _Atomic uint32_t enclaves_process_entry;

static long write_entry(uint64_t offset, const struct new_entry *entry)
{
    uint64_t body_offset = offset + sizeof entry->header;
    long error = spool_file_write(&catalog_file, offset, &entry->header, sizeof entry->header);
    if (!error)
        error = spool_file_write(&catalog_file, body_offset, entry->fixed, entry->fixed_bytes);
    if (!error)
        error = spool_file_write(&catalog_file, body_offset + entry->fixed_bytes, entry->tail,
                                 entry->header.size_bytes - entry->fixed_bytes);
    return error;
}

/* These two return an entry number, or -errno. The second returns 0 if no cell will do. */
static long append(const struct new_entry *entry)
{
    uint64_t units = (sizeof entry->header + entry->header.size_bytes) / CATALOG_UNIT_BYTES + 1;
    long offset = session_claim_bytes(&session->catalog_bytes, &session->catalog_room,
                                      units * CATALOG_UNIT_BYTES);
    long error = offset < 0 ? offset : write_entry((uint64_t)offset, entry);
    return error ? error : offset / CATALOG_UNIT_BYTES;
}

static long put_in_cell(const struct new_entry *entry)
{
    if (entry->header.size_bytes > sizeof((struct catalog_cell *)NULL)->body)
        return 0;
    for (int attempt = 0; attempt < CELLS_TRIED; attempt++) {
        uint64_t number = session->cell_count++ | ENTRY_IN_CELL;
        uint64_t offset = number % CATALOG_CELLS * sizeof(struct catalog_cell);
        if (atomic_exchange(&session->is_cell_taken[number % CATALOG_CELLS], 1))
            continue;
        long error = spool_file_write(&catalog_file, offset, &number, sizeof number);
        if (!error)
            error = write_entry(offset + offsetof(struct catalog_cell, header), entry);
        if (error)
            session->is_cell_taken[number % CATALOG_CELLS] = 0;
        return error ? error : (long)number;
    }
    return 0;
}

/* A rolling recording reads its calls much later, so the collector is told of an entry at once. */
static bool announce(uint32_t number, enum entry_type type)
{
    struct entry_origin origin = {lanes_owner(), enclaves_process_entry};
    if (lane_write_fact(record_of(RECORD_ENTRY_ADDED, monotonic_ns(), number, type), &origin,
                        sizeof origin))
        return true;
    if (number & ENTRY_IN_CELL)
        session->is_cell_taken[number % CATALOG_CELLS] = 0;
    return false;
}

uint32_t catalog_add(enum entry_type type, const void *fixed, size_t fixed_bytes, const void *tail,
                     size_t tail_bytes)
{
    if (!session || session_is_stopped())
        return 0;
    bool is_unique = type == ENTRY_PROCESS || type == ENTRY_ENCLAVE;
    uint64_t hash = (hash_bytes(fixed, fixed_bytes) + type) * 31 ^ hash_bytes(tail, tail_bytes);
    long number = is_unique ? 0 : (long)content_find(session, hash);
    if (number)
        return (uint32_t)number;

    struct new_entry entry = {
        {type, (uint32_t)(fixed_bytes + tail_bytes)}, fixed, fixed_bytes, tail};
    if (is_unique && session->keep_last_bytes)
        number = put_in_cell(&entry);
    if (!number)
        number = append(&entry);
    if (number < 0) {
        session_report_disk_error(number);
        return 0;
    }
    if (session->keep_last_bytes && (is_unique || type == ENTRY_SITE) &&
        !announce((uint32_t)number, type))
        return 0;
    if (!is_unique)
        content_add(session, hash, (uint64_t)number);
    if (type == ENTRY_ENCLAVE)
        enclaves_process_entry = ((const struct enclave_entry *)fixed)->process_entry;
    return (uint32_t)number;
}

uint32_t catalog_add_text(const char *text)
{
    return catalog_add(ENTRY_TEXT, NULL, 0, text, strlen(text));
}

uint32_t catalog_add_module(const char *path, struct file_stamp stamp)
{
    struct module_entry entry = {stamp};
    return catalog_add(ENTRY_MODULE, &entry, sizeof entry, path, strlen(path));
}

struct code_address catalog_locate(struct code_locator *locator, uintptr_t address)
{
    struct loaded_segment *segment = &locator->segment;
    const struct loaded_file *last_file = segment->file;
    if (!loaded_segment_find(address, segment))
        return (struct code_address){0};
    if (segment->file != last_file)
        locator->module_entry = catalog_add_module(segment->file->path, segment->file->stamp);
    return (struct code_address){locator->module_entry,
                                 address - segment->start + segment->file_offset};
}
