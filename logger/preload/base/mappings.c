#include "mappings.h"

#include "kernel.h"
#include "text.h"

#include <string.h>
#include <sys/stat.h>

#define READ_BUFFER_BYTES (4 * PAGE_BYTES)

static uint64_t take_hex(const char **text)
{
    uint64_t value = 0;
    for (const char *digit; **text && (digit = strchr("0123456789abcdef", **text)); ++*text)
        value = value << 4 | (uint64_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
    return value;
}

/* A line reads "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static struct mapping_line parse(const char *line)
{
    struct mapping_line parsed = {.start = take_hex(&line)};
    line++;
    parsed.end = take_hex(&line);
    parsed.permissions = line + 1;
    line += strlen(" rwxp ");
    parsed.file_offset = take_hex(&line);
    parsed.path = strchrnul(line, '/');
    return parsed;
}

static bool scan(int maps, char *buffer, mapping_visitor visit, void *context)
{
    size_t held_bytes = 0;
    for (;;) {
        long read_bytes =
            KERNEL(SYS_read, maps, buffer + held_bytes, READ_BUFFER_BYTES - held_bytes);
        if (read_bytes <= 0)
            return read_bytes == 0;
        char *line = buffer;
        char *end = buffer + held_bytes + read_bytes;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
            *newline = '\0';
            if (!visit(parse(line), context))
                return true;
            line = newline + 1;
        }
        held_bytes = (size_t)(end - line);
        memmove(buffer, line, held_bytes);
    }
}

bool mappings_visit(mapping_visitor visit, void *context)
{
    char *buffer = kernel_allocate(READ_BUFFER_BYTES);
    int maps = kernel_open(AT_FDCWD, "/proc/thread-self/maps", O_RDONLY);
    bool was_read = buffer && maps >= 0 && scan(maps, buffer, visit, context);
    kernel_close(maps);
    if (buffer)
        KERNEL(SYS_munmap, buffer, READ_BUFFER_BYTES);
    return was_read;
}

void mapping_line_path(struct mapping_line line, char path[PATH_MAX])
{
    static const char newline[] = "\\012";
    path[0] = '\0';
    text_append(path, PATH_MAX, line.path);
    /* /proc leaves a backslash as it is, so a name may really be spelled like this. */
    if (!strstr(path, newline) || KERNEL(SYS_access, path, F_OK) == 0)
        return;
    for (char *found = path; (found = strstr(found, newline));) {
        const char *rest = found + strlen(newline);
        *found++ = '\n';
        memmove(found, rest, strlen(rest) + 1);
    }
}

struct search {
    uintptr_t address;
    struct mapping *found;
};

static bool keep_if_it_holds(struct mapping_line line, void *context)
{
    const struct search *search = context;
    struct mapping *found = search->found;
    if (search->address >= line.start && search->address < line.end && line.path[0]) {
        found->start = line.start;
        found->end = line.end;
        found->file_offset = line.file_offset;
        mapping_line_path(line, found->path);
    }
    return search->address >= line.end;
}

bool mapping_find(uintptr_t address, struct mapping *found)
{
    found->start = found->end = 0;
    mappings_visit(keep_if_it_holds, &(struct search){address, found});
    return found->end;
}

bool memory_write(uintptr_t address, const void *bytes, size_t size_bytes)
{
    int memory = kernel_open(AT_FDCWD, "/proc/thread-self/mem", O_WRONLY);
    long done_bytes = KERNEL(SYS_pwrite64, memory, bytes, size_bytes, address);
    kernel_close(memory);
    return done_bytes == (long)size_bytes;
}

struct mapped_file mapped_file_open(const char *path)
{
    struct mapped_file mapped = {0};
    struct stat status = {0};
    int file = kernel_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
    /* libc's fstat makes the system call that the runtime makes too, and that a filter allows. */
    int program_errno = errno;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        mapped.size_bytes = (size_t)status.st_size;
        mapped.bytes = kernel_map(mapped.size_bytes, PROT_READ, MAP_PRIVATE, file);
    }
    errno = program_errno;
    kernel_close(file);
    return mapped;
}

void mapped_file_close(struct mapped_file file)
{
    if (file.bytes)
        KERNEL(SYS_munmap, file.bytes, file.size_bytes);
}

bool file_holds(const char *path, const char *text)
{
    struct mapped_file file = mapped_file_open(path);
    bool holds = file.bytes && memmem(file.bytes, file.size_bytes, text, strlen(text));
    mapped_file_close(file);
    return holds;
}
