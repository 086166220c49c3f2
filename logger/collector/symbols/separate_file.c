#include "symbols/separate_file.h"

#include "base/memory.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNED_SUFFIX ".signed.so"

static char **places;
static size_t place_count;

void separate_file_add_place(const char *path)
{
    for (size_t i = 0; i < place_count; i++)
        if (strcmp(places[i], path) == 0)
            return;
    places = grown(places, place_count, sizeof *places);
    places[place_count++] = checked(strdup(path));
}

static bool has_symbol_table(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return true;
    return false;
}

static int open_if_same_build(Dwfl_Module *module, const char *path, char **found_path)
{
    const unsigned char *wanted_id = NULL;
    const void *id = NULL;
    GElf_Addr address = 0;
    int id_bytes = dwfl_module_build_id(module, &wanted_id, &address);
    struct stat status;
    int file = id_bytes > 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)
                   ? open(path, O_RDONLY | O_CLOEXEC)
                   : -1;
    if (file < 0)
        return -1;
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool fits = elf && dwelf_elf_gnu_build_id(elf, &id) == id_bytes &&
                memcmp(id, wanted_id, (size_t)id_bytes) == 0 && has_symbol_table(elf);
    elf_end(elf);
    if (!fits) {
        close(file);
        return -1;
    }
    *found_path = checked(strdup(path));
    return file;
}

static int search_place(Dwfl_Module *module, const char *place, char **found_path)
{
    DIR *folder = opendir(place);
    if (!folder)
        return open_if_same_build(module, place, found_path);
    int file = -1;
    for (const struct dirent *entry; file < 0 && (entry = readdir(folder));) {
        SCOPED char *path = formatted("%s/%s", place, entry->d_name);
        file = open_if_same_build(module, path, found_path);
    }
    closedir(folder);
    return file;
}

int separate_file_open(Dwfl_Module *module, const char *stripped_path, char **found_path)
{
    int file = -1;
    for (size_t i = 0; i < place_count && file < 0; i++)
        file = search_place(module, places[i], found_path);
    /* The SDK's recipes leave NAME.so beside NAME.signed.so. */
    const char *suffix = stripped_path ? strstr(basename(stripped_path), SIGNED_SUFFIX) : NULL;
    if (file < 0 && suffix) {
        SCOPED char *path = formatted("%.*s.so", (int)(suffix - stripped_path), stripped_path);
        file = open_if_same_build(module, path, found_path);
    }
    return file;
}
