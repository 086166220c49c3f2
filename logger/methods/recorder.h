/* Finds the logger, if it was preloaded. */
#ifndef SGXPERF_METHODS_RECORDER_H
#define SGXPERF_METHODS_RECORDER_H

#include "method_tree.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

static inline const struct method_recorder *find_recorder(void)
{
    int program_errno = errno;
    const struct method_recorder *found = dlsym(RTLD_DEFAULT, METHOD_RECORDER_SYMBOL);
    if (!found)
        (void)dlerror();
    errno = program_errno;
    return found && found->format == METHOD_FORMAT ? found : NULL;
}

#endif
