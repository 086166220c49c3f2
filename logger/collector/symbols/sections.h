/* Finds an ELF file's sections by name. */
#pragma once

#include <gelf.h>
#include <string.h>

/* Returns NULL, and a header of zeros, if the file has no such section. */
static inline Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    *header = (GElf_Shdr){0};
    return NULL;
}
