#include "next_symbol.h"

#include "text.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

#define MOST_EARLY_SYMBOLS 32

struct nth_object {
    int to_skip;
    char name[PATH_MAX];
};

static int copy_nth_name(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct nth_object *wanted = context;
    if (wanted->to_skip-- > 0)
        return 0;
    text_append(wanted->name, sizeof wanted->name, object->dlpi_name);
    return 1;
}

/* RTLD_NEXT does not see a runtime that came in with RTLD_LOCAL, as in Python and the JVM. */
static __attribute__((noinline)) void *search_loaded_objects(const char *name)
{
    for (int position = 1;; position++) {
        struct nth_object object = {.to_skip = position};
        if (!dl_iterate_phdr(copy_nth_name, &object))
            return NULL;
        void *handle = dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle)
            continue;
        void *symbol = dlsym(handle, name);
        dlclose(handle);
        if (symbol && !is_loggers_code(symbol))
            return symbol;
    }
}

static void *look_up(const char *name)
{
    int program_errno = errno;
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol) {
        symbol = search_loaded_objects(name);
        (void)dlerror();
    }
    errno = program_errno;
    return symbol;
}

static struct {
    const char *_Atomic name;
    void *symbol;
    _Atomic bool is_looked_up;
} early[MOST_EARLY_SYMBOLS];

void next_symbols_look_up_early(const char *const *names)
{
    for (size_t i = 0; *names && i < MOST_EARLY_SYMBOLS; i++) {
        const char *taken_by = NULL;
        if (atomic_compare_exchange_strong(&early[i].name, &taken_by, *names) ||
            taken_by == *names) {
            early[i].symbol = look_up(*names++);
            early[i].is_looked_up = true;
        }
    }
}

void *next_symbol(const char *name)
{
    for (size_t i = 0; i < MOST_EARLY_SYMBOLS; i++)
        if (early[i].is_looked_up && strcmp(early[i].name, name) == 0)
            return early[i].symbol;
    return look_up(name);
}
