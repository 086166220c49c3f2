#include "host_code.h"

#include "base/loader_walk.h"
#include "base/lock.h"
#include "record/catalog.h"

#define MOST_SEGMENTS 2048
/* The tables of any further code are asked for when a sample first needs them. */
#define EAGER_CODE_BYTES ((uint64_t)8 << 20)
/* These take in the program headers, and the build ID behind them. */
#define HEAD_WORDS 128

static struct host_segment {
    struct code_unit unit;
    uintptr_t head; /* the file's first address */
    uint64_t head_hash;
    _Atomic bool is_ready;
} * segments;
static _Atomic size_t segment_count;
static struct memory_reader *own_reader; /* the process's lock guards it */

_Atomic bool host_code_is_stale;

bool host_code_start(void)
{
    segments = kernel_allocate(MOST_SEGMENTS * sizeof *segments);
    own_reader = kernel_allocate(sizeof *own_reader);
    return segments && own_reader;
}

/* Another library may be loaded in the place of one that was closed. This tells them apart. */
static uint64_t hash_of_head(struct memory_reader *host, uintptr_t head)
{
    uint64_t hash = 0;
    for (uintptr_t i = 0, word = 0; i < HEAD_WORDS; i++) {
        if (!memory_read_word(host, head + i * sizeof word, &word))
            return 0;
        hash = (hash ^ hash >> 29 ^ word) * 0x100000001b3;
    }
    return hash;
}

static void add_segment(struct code_unit unit, uintptr_t head)
{
    uint64_t head_hash = hash_of_head(own_reader, head);
    for (size_t i = 0; i < segment_count; i++)
        if (segments[i].unit.start == unit.start && segments[i].head_hash == head_hash)
            return;
    if (segment_count < MOST_SEGMENTS) {
        segments[segment_count] = (struct host_segment){unit, head, head_hash, false};
        segment_count++;
    }
}

static int add_file(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t head = 0;
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        head = head ? head : start;
        if (segment->p_flags & PF_X)
            add_segment(
                (struct code_unit){start, start + segment->p_memsz, object->dlpi_addr, NULL}, head);
    }
    return 0;
}

static int read_load_count(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = object->dlpi_adds;
    return 1;
}

static void add_new_files(void)
{
    static uint64_t asked_bytes;
    size_t first_new = segment_count;
    memory_reader_aim(own_reader, 0, UINTPTR_MAX, -1);
    memory_reader_forget(own_reader);
    loader_walk(add_file, NULL);
    for (size_t i = first_new; i < segment_count; i++) {
        struct code_unit *unit = &segments[i].unit;
        struct code_locator locator = {0};
        unit->table = unwind_table_of((uint32_t)catalog_locate(&locator, unit->start).module_entry,
                                      ENTRY_MODULE);
        segments[i].is_ready = unit->table;
        if (asked_bytes + (unit->end - unit->start) <= EAGER_CODE_BYTES) {
            asked_bytes += unit->end - unit->start;
            unwind_table_poll(unit->table);
        }
    }
}

void host_code_refresh(void)
{
    static uint64_t known_load_count;
    uint64_t signal_mask = lock_enter(process_lock);
    uint64_t earlier_load_count = known_load_count;
    host_code_is_stale = false;
    loader_walk(read_load_count, &known_load_count);
    if (known_load_count != earlier_load_count)
        add_new_files();
    lock_leave(process_lock, signal_mask);
}

const struct code_unit *host_code_find(struct memory_reader *host, uintptr_t address)
{
    for (size_t i = segment_count; i--;) {
        const struct host_segment *segment = &segments[i];
        if (code_unit_holds(&segment->unit, address) && segment->is_ready &&
            hash_of_head(host, segment->head) == segment->head_hash)
            return &segment->unit;
    }
    host_code_is_stale = true;
    return NULL;
}
