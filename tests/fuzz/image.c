/* libFuzzer on an enclave file: its symbols, lines, unwind rules, metadata, layout and ecalls. */
#include "../../logger/preload/base/elf_file.h"
#include "input_file.h"
#include "runtimes/runtime.h"
#include "store/image_pages.h"
#include "store/table.h"
#include "store/trace_file.h"
#include "symbols/source_frames.h"
#include "symbols/unwind_rows.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW_BYTES 64
#define MOST_SYMBOLS_LOOKED_UP 64

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size_bytes, size_t most_bytes);

/* An ELF file is all offsets, so nothing is inserted. Each section is as likely as any other. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t most_bytes, unsigned seed)
{
    Elf64_Ehdr file;
    if (size_bytes < sizeof file)
        return LLVMFuzzerMutate(bytes, size_bytes, most_bytes);
    memcpy(&file, bytes, sizeof file);
    uint64_t header = file.e_shoff + rand_r(&seed) % (file.e_shnum + 1) * sizeof(Elf64_Shdr);
    Elf64_Shdr section = {.sh_size = sizeof file + file.e_phnum * sizeof(Elf64_Phdr)};
    int kind = rand_r(&seed) % 8;
    if (kind == 1)
        section = (Elf64_Shdr){.sh_offset = header, .sh_size = 1};
    else if (kind > 1 && header < size_bytes - sizeof section)
        memcpy(&section, bytes + header, sizeof section);
    uint64_t span_bytes = kind % 2 && section.sh_size > 4096 ? 4096 : section.sh_size;
    size_t start = (section.sh_offset + rand_r(&seed) % (span_bytes | 1)) % size_bytes;
    size_t window_bytes = size_bytes - start < WINDOW_BYTES ? size_bytes - start : WINDOW_BYTES;
    LLVMFuzzerMutate(bytes + start, window_bytes, window_bytes);
    return size_bytes;
}

static void look_up_names(struct symbols *image, const struct runtime *runtime)
{
    size_t count = 0;
    struct ecall_entry *ecalls = runtime->read_ecalls(image, &count);
    for (size_t i = 0; i < count; i++)
        free(runtime->ecall_name(image, ecalls[i].bridge_address));
    free(ecalls);
    for (size_t i = 0; i < image->count && i < MOST_SYMBOLS_LOOKED_UP; i++) {
        int line = 0;
        uint64_t address = symbols_address_of_offset(image, image->by_address[i].address + 8);
        free(symbols_readable_name(&image->by_address[i]));
        free(symbols_source_line(image, address, &line));
        free(source_inlining_place(image, address).file);
    }
}

static void look_up_frames(struct symbols *image)
{
    struct unwind_rows rows = unwind_rows_make(image, true);
    /* The logger searches them by halving. */
    for (size_t i = 1; i < rows.count; i++)
        assert(rows.items[i - 1].address < rows.items[i].address);
    for (size_t i = 0; i < rows.count; i += rows.count / MOST_SYMBOLS_LOOKED_UP + 1) {
        unwind_rows_mark(&rows, image, rows.items[i].address, MARK_BRIDGE);
        source_frames_free(source_frames_at(image, rows.items[i].address));
    }
    free(rows.items);
}

/* The logger has a reader of its own, for bridges and for runtimes that are linked in. */
static void look_up_as_the_logger(struct mapped_file file)
{
    struct elf_symbols tables[] = {elf_symbols_of(file), elf_exports_of(file)};
    const Elf64_Phdr *segment = elf_first_segment(file);
    assert(!segment || segment->p_type == PT_LOAD);
    for (const struct elf_symbols *table = tables; table < tables + 2; table++) {
        const Elf64_Sym *entry = elf_function_named(table, "enclave_entry");
        const unsigned char *code =
            entry ? elf_bytes_at(file, entry->st_value, entry->st_size) : NULL;
        assert(!code || entry->st_size <= (size_t)(file.bytes + file.size_bytes - code));
        for (size_t i = 0, length = 0; i < table->count; i++) {
            const char *name = elf_name_after(table, i, STT_FUNC, "sgx_", &length);
            assert(!name || length <= strlen(name));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    struct database *database = &store.database;
    if (!database->connection) {
        trace_file_create(database, "trace.db", "fuzz", 0);
        database_open(database, "trace.db", SQLITE_OPEN_READWRITE);
        database_run_script(database, "PRAGMA journal_mode = MEMORY");
    }
    look_up_as_the_logger((struct mapped_file){bytes, size_bytes});
    write_input(bytes, size_bytes);
    struct symbols *image = symbols_open(INPUT_PATH);
    if (!image)
        return 0;
    const struct runtime *runtime = runtime_of(image);
    look_up_names(image, runtime);
    look_up_frames(image);
    struct loader loader = {.has_edmm = size_bytes % 2};
    free(runtime->describe_image(image, loader).sdk_version);
    SQL(database, "BEGIN");
    image_pages_add(1, image, runtime, loader);
    /* What trace/layout.py would refuse, and the whole trace with it. */
    int64_t is_unreadable = SQL(database, "SELECT max(first_page + page_count) NOT BETWEEN"
                                          " sum(page_count) AND min(sum(page_count), 1 << 45)"
                                          " FROM image_regions");
    SQL(database, "ROLLBACK");
    assert(!is_unreadable && !database_failed(database));
    symbols_close(image);
    return 0;
}
