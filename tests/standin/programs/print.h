/* The test programs report facts as "name value" lines; the tests say what is right. */
#ifndef TESTS_PRINT_H
#define TESTS_PRINT_H

#include "host.h"

/* In main: runs the function and returns, if the program's argument names it. */
#define SCENARIO(name)                                                                             \
    if (argc == 2 && strcmp(argv[1], #name) == 0)                                                  \
    return name(), 0

static inline void print(const char *name, long long value)
{
    printf("%s %lld\n", name, value);
    fflush(stdout);
}

#endif
