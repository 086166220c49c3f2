#include "next_symbol.h"

#include "text.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>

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

static bool is_ours(const void *symbol)
{
    Dl_info theirs;
    Dl_info ours;
    return dladdr(symbol, &theirs) && dladdr((void *)is_ours, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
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
        if (symbol && !is_ours(symbol))
            return symbol;
    }
}

void *next_symbol(const char *name)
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
