#include "enclave_code.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/options.h"
#include "base/text.h"
#include "debug_memory.h"
#include "record/catalog.h"
#include "record/image_copy.h"
#include "record/runtime.h"

#include <elf.h>
#include <string.h>

#define MOST_ENCLAVES 4096
#define READER_POLL_NS 100000
/* A reader that a signal handler has jumped away from never finishes. */
#define READER_PATIENCE_NS NS_PER_S

static struct enclave_code *enclaves;
static _Atomic size_t enclave_count;
static struct memory_reader *own_reader; /* the process's lock guards it */
static PER_THREAD struct unwind_table *prepared_table;

bool enclave_code_start(void)
{
    enclaves = kernel_allocate(MOST_ENCLAVES * sizeof *enclaves);
    own_reader = kernel_allocate(sizeof *own_reader);
    return enclaves && own_reader;
}

void enclave_code_prepare(const char *path, struct mapped_file buffer)
{
    struct image_entry image = {0};
    image_copy(path, buffer, &image.copy);
    const char *symbols_path = options_get()->symbols_path;
    image.symbols_entry = symbols_path[0] ? catalog_add_text(symbols_path) : 0;
    uint32_t entry = catalog_add(ENTRY_IMAGE, &image, sizeof image, path, path ? strlen(path) : 0);
    uint64_t signal_mask = lock_enter(process_lock);
    prepared_table = unwind_table_of(entry, ENTRY_IMAGE);
    if (runtime.is_hardware)
        debug_memory_open();
    lock_leave(process_lock, signal_mask);
    unwind_table_poll(prepared_table);
}

static bool aim(struct memory_reader *reader, const struct code_unit *unit)
{
    int descriptor = runtime.is_hardware ? debug_memory_descriptor() : -1;
    memory_reader_aim(reader, unit->start, unit->end, descriptor);
    return descriptor >= 0 || !runtime.is_hardware;
}

/* An image that does not begin its range would get wrong names. */
static enum stack_gap lasting_gap_of(const struct code_unit *unit)
{
    uintptr_t first_word = 0;
    memory_reader_forget(own_reader);
    if (!unit->start)
        return GAP_UNKNOWN_ENCLAVE;
    if (!aim(own_reader, unit))
        return GAP_NO_DESCRIPTOR;
    if (!memory_read_exactly(own_reader, unit->start, &first_word, sizeof first_word))
        return runtime.is_hardware ? GAP_NOT_DEBUG : GAP_UNKNOWN_ENCLAVE;
    return memcmp(&first_word, ELFMAG, SELFMAG) == 0 ? GAP_NONE : GAP_UNKNOWN_ENCLAVE;
}

void enclave_code_add(const struct enclave_entry *facts, uint32_t entry)
{
    uint64_t signal_mask = lock_enter(process_lock);
    size_t position = 0;
    while (position < enclave_count &&
           (enclaves[position].entry || enclaves[position].reader_count))
        position++;
    if (position < MOST_ENCLAVES) {
        struct enclave_code *enclave = &enclaves[position];
        uintptr_t base = facts->base_address;
        enclave->sgx_id = facts->sgx_id;
        enclave->unit = (struct code_unit){base, base + facts->size_bytes, base, prepared_table};
        enclave->gap = lasting_gap_of(&enclave->unit);
        enclave->entry = entry;
        enclave_count += position == enclave_count;
    }
    lock_leave(process_lock, signal_mask);
}

void enclave_code_remove(uint64_t sgx_id)
{
    for (struct enclave_code *enclave = enclaves; enclave < enclaves + enclave_count; enclave++) {
        if (!enclave->entry || enclave->sgx_id != sgx_id)
            continue;
        enclave->entry = 0;
        for (uint64_t start_ns = monotonic_ns(); enclave->reader_count && !enclave->entry &&
                                                 monotonic_ns() - start_ns < READER_PATIENCE_NS;)
            kernel_sleep(READER_POLL_NS);
    }
}

static bool take(struct enclave_code *enclave, uint32_t entry)
{
    enclave->reader_count++;
    if (enclave->entry == entry)
        return true;
    enclave->reader_count--;
    return false;
}

struct enclave_code *enclave_code_take_by_entry(uint32_t entry)
{
    for (struct enclave_code *enclave = enclaves; enclave < enclaves + enclave_count; enclave++)
        if (entry && enclave->entry == entry && take(enclave, entry))
            return enclave;
    return NULL;
}

struct enclave_code *enclave_code_take_by_address(uintptr_t address)
{
    for (struct enclave_code *enclave = enclaves; enclave < enclaves + enclave_count; enclave++) {
        uint32_t entry = enclave->entry;
        if (entry && code_unit_holds(&enclave->unit, address) && take(enclave, entry))
            return enclave;
    }
    return NULL;
}

void enclave_code_release(struct enclave_code *enclave)
{
    enclave->reader_count--;
}

enum stack_gap enclave_code_open(const struct enclave_code *enclave, struct memory_reader *reader)
{
    if (enclave->gap)
        return enclave->gap;
    return aim(reader, &enclave->unit) ? unwind_table_poll(enclave->unit.table) : GAP_NO_DESCRIPTOR;
}
