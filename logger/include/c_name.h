/* The name that a generated function has in its C source. */
#ifndef SGXPERF_C_NAME_H
#define SGXPERF_C_NAME_H

#include <stdlib.h>
#include <string.h>

/* Generated code may be compiled as C++ ("_ZL3fooPv") or with link-time optimisation
 * ("foo.lto_priv.0"). Returns where the C name starts, and its length. */
static inline const char *c_name(const char *name, size_t *length)
{
    *length = strcspn(name, ".");
    if (strncmp(name, "_ZL", 3) != 0)
        return name;
    char *start = NULL;
    size_t declared_length = strtoul(name + 3, &start, 10);
    *length = strnlen(start, declared_length);
    return start;
}

#endif
