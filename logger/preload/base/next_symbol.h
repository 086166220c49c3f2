/* Finds the definitions that the logger's own exports hide. */
#pragma once

#include "compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Returns NULL if there is none. It takes the loader's lock, so never hold our own meanwhile. */
void *next_symbol(const char *name);

/* Looks up the names, which end with NULL, so that `next_symbol` needs no lock for them later. A
 * library's constructor may hold the loader's lock while it waits for another thread's ecall. */
void next_symbols_look_up_early(const char *const *names);

/* libc exports getauxval under this name too, so reaching it needs no look-up. */
unsigned long __getauxval(unsigned long type);

static inline bool is_loggers_code(const void *address)
{
    extern INTERNAL const char __ehdr_start[], _etext[];
    return (const char *)address >= __ehdr_start && (const char *)address < _etext;
}

/* The hidden definition of `function`, looked up once for each place where this is written. */
#define NEXT(function) NEXT_FOUND_BY(next_symbol, function)
#define NEXT_FOUND_BY(find, function)                                                              \
    __extension__({                                                                                \
        static void *_Atomic cached;                                                               \
        void *found = cached;                                                                      \
        if (RARELY(!found))                                                                        \
            cached = found = find(#function);                                                      \
        (__typeof__(&(function)))found;                                                            \
    })
