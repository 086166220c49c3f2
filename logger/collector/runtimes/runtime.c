#include "runtimes/runtime.h"

static const struct runtime *runtimes;

void runtime_register(struct runtime *runtime)
{
    runtime->next = runtimes;
    runtimes = runtime;
}

const struct runtime *runtime_of(const struct symbols *file)
{
    const struct runtime *found = NULL;
    for (const struct runtime *runtime = runtimes; runtime; runtime = runtime->next)
        if (runtime->owns ? file && runtime->owns(file) : !found)
            found = runtime;
    return found;
}

const char *sync_ocall_name(enum sync_hook hook)
{
    const char *name = NULL;
    for (const struct runtime *runtime = runtimes; runtime && !name; runtime = runtime->next)
        name = runtime->sync_ocall_names[hook];
    return name;
}
