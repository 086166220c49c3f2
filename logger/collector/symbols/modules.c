#include "symbols/modules.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "symbols/read_failure.h"
#include "symbols/separate_file.h"

#include <string.h>
#include <sys/resource.h>

/* An open module holds up to three descriptors: its file and two debug files. */
#define MOST_OPEN_MODULES 32
#define DESCRIPTOR_LIMIT_PER_OPEN_MODULE 32

static struct module *modules;
static size_t module_count;
static struct id_map positions; /* in `modules`, by catalog entry */
static size_t open_count;
static uint64_t use_count;

static bool is_stamp_of_head(struct file_stamp stamp)
{
    return !stamp.inode && !stamp.size_bytes;
}

static bool has_head(const struct symbols *symbols, struct file_stamp stamp)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        const unsigned char *head = symbols_bytes_at(symbols, segment.p_vaddr, segment.p_filesz);
        return head && file_stamps_equal(file_stamp_of_head(head, segment.p_filesz), stamp);
    }
    return false;
}

static struct symbols *open_if_unchanged(const char *path, struct file_stamp stamp)
{
    if (is_stamp_of_head(stamp)) {
        struct symbols *symbols = symbols_open(path);
        if (symbols && has_head(symbols, stamp))
            return symbols;
        symbols_close(symbols);
        return NULL;
    }
    struct stat file;
    if (stat(path, &file) != 0) {
        read_failure_after_system_call(path);
        return NULL;
    }
    return file_stamps_equal(file_stamp_of(&file), stamp) ? symbols_open(path) : NULL;
}

static size_t module_position(const char *path, struct file_stamp stamp)
{
    for (size_t i = 0; i < module_count; i++)
        if (strcmp(modules[i].path, path) == 0 && file_stamps_equal(modules[i].stamp, stamp))
            return i;
    modules = grown(modules, module_count, sizeof *modules);
    modules[module_count] = (struct module){.path = checked(strdup(path)), .stamp = stamp};
    return module_count++;
}

static bool has_room_for_another(void)
{
    struct rlimit limit;
    return !open_count ||
           (open_count < MOST_OPEN_MODULES && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
            open_count < limit.rlim_cur / DESCRIPTOR_LIMIT_PER_OPEN_MODULE);
}

static void close_least_recently_used(void)
{
    struct module *oldest = NULL;
    for (struct module *module = modules; module < modules + module_count; module++)
        if (module->last_use && (!oldest || module->last_use < oldest->last_use))
            oldest = module;
    if (!oldest)
        return;
    symbols_close(oldest->symbols);
    oldest->symbols = NULL;
    oldest->last_use = 0;
    open_count--;
}

/* Returns true if the module was closed. There is then room for the caller to open it. */
static bool note_use(struct module *module)
{
    bool was_closed = !module->last_use;
    if (was_closed && !has_room_for_another())
        close_least_recently_used();
    open_count += was_closed;
    module->last_use = ++use_count;
    return was_closed;
}

static const struct module *use_module(size_t position)
{
    struct module *module = &modules[position];
    if (note_use(module))
        module->symbols = open_if_unchanged(module->path, module->stamp);
    return module;
}

const struct module *module_of(const struct spool *spool, uint64_t module_entry)
{
    const struct id_pair *known = id_map_find(&positions, module_entry);
    if (known)
        return use_module((size_t)known->id);
    SCOPED struct module_entry *module =
        spool_read_entry(spool, module_entry, ENTRY_MODULE, sizeof *module, NULL);
    if (!module)
        return NULL;
    /* With such a stamp comes the name that the loader was given, which may lead through links. */
    const char *path = (const char *)(module + 1);
    SCOPED char *real_path = is_stamp_of_head(module->stamp) ? realpath(path, NULL) : NULL;
    size_t position = module_position(real_path ? real_path : path, module->stamp);
    id_map_add(&positions, module_entry, (struct id_pair){(int64_t)position, 0});
    return use_module(position);
}

static const struct module *use_image(const struct spool *spool,
                                      const struct enclave_entry *enclave)
{
    const char *path = (const char *)(enclave + 1);
    /* No file has this stamp, so the image is read from its copy. */
    struct file_stamp stamp = {.modified_ns = image_key(enclave)};
    size_t position = module_position(path, stamp);
    struct module *module = &modules[position];
    if (note_use(module))
        module->symbols = enclave_symbols_open(spool, enclave);
    return module;
}

const struct module *module_of_enclave(const struct spool *spool, uint32_t enclave_entry)
{
    SCOPED struct enclave_entry *enclave =
        spool_read_entry(spool, enclave_entry, ENTRY_ENCLAVE, sizeof *enclave, NULL);
    return enclave ? use_image(spool, enclave) : NULL;
}

const struct module *module_of_image(const struct spool *spool, uint32_t image_entry)
{
    SCOPED struct image_entry *image =
        spool_read_entry(spool, image_entry, ENTRY_IMAGE, sizeof *image, NULL);
    if (!image)
        return NULL;
    SCOPED char *symbols_place = spool_read_entry(spool, image->symbols_entry, ENTRY_TEXT, 0, NULL);
    if (symbols_place)
        separate_file_add_place(symbols_place);
    const char *path = (const char *)(image + 1);
    SCOPED struct enclave_entry *enclave = allocate_zeroed(sizeof *enclave + strlen(path) + 1, 1);
    enclave->image = image->copy;
    memcpy(enclave + 1, path, strlen(path) + 1);
    return use_image(spool, enclave);
}

struct symbols *enclave_symbols_open(const struct spool *spool, const struct enclave_entry *enclave)
{
    const char *path = (const char *)(enclave + 1);
    int copy = spool_open_image(spool, enclave);
    return copy >= 0 ? symbols_read(copy, path) : symbols_open(path);
}

struct code_location locate_code(const struct spool *spool, struct code_address code)
{
    const struct module *module = module_of(spool, code.module_entry);
    if (!module)
        return (struct code_location){0};
    return (struct code_location){module->path, module->symbols,
                                  module->symbols
                                      ? symbols_address_of_offset(module->symbols, code.file_offset)
                                      : code.file_offset};
}

void modules_close(void)
{
    for (; module_count; module_count--) {
        symbols_close(modules[module_count - 1].symbols);
        free(modules[module_count - 1].path);
    }
    free(modules);
    modules = NULL;
    open_count = 0;
    id_map_clear(&positions);
}
