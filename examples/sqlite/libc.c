/* What SQLite calls and a trusted C library may lack. */
#include <sqlite3.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "port.h"

/* In case the runtime brings its own. */
#define WEAK __attribute__((weak))

WEAK char *getenv(const char *name)
{
    (void)name;
    return NULL;
}

WEAK char *strchrnul(const char *text, int character)
{
    while (*text && *text != (char)character)
        text++;
    return (char *)text;
}

WEAK char *strrchr(const char *text, int character)
{
    for (size_t length = strlen(text) + 1; length--;)
        if (text[length] == (char)character)
            return (char *)text + length;
    return NULL;
}

WEAK size_t strspn(const char *text, const char *accepted)
{
    size_t length = 0;
    while (text[length] && strchr(accepted, text[length]))
        length++;
    return length;
}

WEAK size_t strcspn(const char *text, const char *rejected)
{
    size_t length = 0;
    while (text[length] && !strchr(rejected, text[length]))
        length++;
    return length;
}

/* Some builds of SQLite ask malloc_usable_size, which an enclave lacks. So blocks carry their size.
 */
static void *block_resize(void *memory, int size)
{
    int64_t *block = realloc(memory ? (int64_t *)memory - 1 : NULL, sizeof *block + size);
    if (!block)
        return NULL;
    *block = size;
    return block + 1;
}

static void *block_allocate(int size)
{
    return block_resize(NULL, size);
}

static void block_free(void *memory)
{
    free((int64_t *)memory - 1);
}

static int block_size(void *memory)
{
    return (int)((int64_t *)memory)[-1];
}

int use_enclave_heap(void)
{
    sqlite3_mem_methods methods = {0};
    int error = sqlite3_config(SQLITE_CONFIG_GETMALLOC, &methods);
    methods.xMalloc = block_allocate;
    methods.xRealloc = block_resize;
    methods.xFree = block_free;
    methods.xSize = block_size;
    return error ? error : sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
}
