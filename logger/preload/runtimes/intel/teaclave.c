#include "teaclave.h"

#include "base/mappings.h"
#include "sync_hooks.h"

#include <elf.h>
#include <string.h>

/* This layout is the same in Teaclave 1 and 2. */
struct marshalled_sync {
    int result;
    int *error;
    union {
        uint64_t tcs;
        const uint64_t *waiters;
    };
    union {
        uint64_t own_tcs;
        int waiter_count;
    };
};

static enum sync_hook kind_of_bridge(const char *name)
{
    static const char *const endings[] = {
        [SYNC_WAIT] = "_u_thread_wait_event_ocall",
        [SYNC_SET] = "_u_thread_set_event_ocall",
        [SYNC_SETWAIT] = "_u_thread_setwait_events_ocall",
        [SYNC_SET_MULTIPLE] = "_u_thread_set_multiple_events_ocall",
    };
    const char *ending = strstr(name, "_u_thread_");
    for (enum sync_hook kind = SYNC_WAIT; ending && kind <= SYNC_SET_MULTIPLE; kind++)
        if (strcmp(ending, endings[kind]) == 0)
            return kind;
    return SYNC_UNNAMED;
}

/* Returns NULL unless the range lies in the file, aligned as ELF requires of tables. */
static const void *part_of(struct mapped_file file, uint64_t offset, uint64_t size_bytes,
                           size_t alignment)
{
    bool fits = offset <= file.size_bytes && size_bytes <= file.size_bytes - offset;
    return file.bytes && fits && offset % alignment == 0 ? file.bytes + offset : NULL;
}

static void scan_symbols(struct mapped_file file, const Elf64_Shdr *sections, size_t section_count,
                         const Elf64_Shdr *table, const struct code_address *bridges,
                         enum sync_hook *kinds, uint32_t count)
{
    const Elf64_Shdr *strings = &sections[table->sh_link];
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size, 8);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size, 1);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_name >= strings->sh_size ||
            symbol->st_shndx >= section_count)
            continue;
        enum sync_hook kind = kind_of_bridge(names + symbol->st_name);
        const Elf64_Shdr *home = &sections[symbol->st_shndx];
        for (uint32_t index = 0; kind != SYNC_UNNAMED && index < count; index++)
            if (bridges[index].module_entry == bridges[count - 1].module_entry &&
                bridges[index].file_offset == symbol->st_value - home->sh_addr + home->sh_offset)
                kinds[index] = kind;
    }
}

void teaclave_mark_sync_ocalls(const char *path, const struct code_address *bridges,
                               enum sync_hook *kinds, uint32_t count)
{
    struct mapped_file file = mapped_file_open(path);
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header, 8);
    const Elf64_Shdr *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, 8) : NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            scan_symbols(file, sections, header->e_shnum, &sections[i], bridges, kinds, count);
    mapped_file_close(file);
}

void teaclave_note_sync(enum sync_hook kind, const void *marshalled)
{
    const struct marshalled_sync *sync = marshalled;
    if (!sync)
        return;
    if (kind == SYNC_SET || kind == SYNC_SETWAIT)
        sync_note(RECORD_WAKE, SYNC_UNNAMED, sync->tcs);
    if (kind == SYNC_WAIT || kind == SYNC_SETWAIT)
        sync_note(RECORD_SLEEP, SYNC_UNNAMED, kind == SYNC_WAIT ? sync->tcs : sync->own_tcs);
    for (int i = 0; kind == SYNC_SET_MULTIPLE && sync->waiters && i < sync->waiter_count; i++)
        sync_note(RECORD_WAKE, SYNC_UNNAMED, sync->waiters[i]);
}
