#include "next_symbol.h"

#include "text.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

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

/* Libc's come first. */
static struct {
    const char *name;
    void *symbol;
    _Atomic bool is_looked_up;
} early[] = {
    {.name = "pthread_create"},
    {.name = "pthread_setname_np"},
    {.name = "sgx_ecall"},
    {.name = "sgx_ecall_switchless"},
    {.name = "sgx_set_switchless_itf"},
    {.name = "sgx_destroy_enclave"},
    {.name = "sgx_thread_wait_untrusted_event_ocall"},
    {.name = "sgx_thread_set_untrusted_event_ocall"},
    {.name = "sgx_thread_setwait_untrusted_events_ocall"},
    {.name = "sgx_thread_set_multiple_untrusted_events_ocall"},
    {.name = "pthread_wait_timeout_ocall"},
    {.name = "pthread_wakeup_ocall"},
};
#define EARLY_COUNT (sizeof early / sizeof *early)
#define EARLY_LIBC_COUNT 2

static void look_up_early(size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!early[i].is_looked_up) {
            early[i].symbol = look_up(early[i].name);
            early[i].is_looked_up = true;
        }
}

static __attribute__((constructor)) void look_up_libc(void)
{
    look_up_early(EARLY_LIBC_COUNT);
}

void next_symbols_look_up_runtime(void)
{
    look_up_early(EARLY_COUNT);
}

void *next_symbol(const char *name)
{
    for (size_t i = 0; i < EARLY_COUNT; i++)
        if (early[i].is_looked_up && strcmp(early[i].name, name) == 0)
            return early[i].symbol;
    return look_up(name);
}
