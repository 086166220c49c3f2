/* Finds the definitions that the logger's own exports hide. */
#ifndef SGXPERF_NEXT_SYMBOL_H
#define SGXPERF_NEXT_SYMBOL_H

#include "compiler.h"
#include "estimator.h"

#include <stddef.h>

/* NULL if there is none. It takes the loader's lock, so never call it with our own lock held. */
void *next_symbol(const char *name);

/* Call it on the thread that creates the first enclave. That may be in a library's constructor,
 * holding the loader's lock while it waits for another thread's first ecall. */
void next_symbols_look_up_runtime(void);

/* The same, for a hook to call: in libwse.so the estimator may stand in between. */
static inline void *next_function(const char *name)
{
    return estimator_interpose(name, next_symbol(name));
}

/* The hidden definition of `function`, looked up once for each place where this is written. */
#define NEXT(function) NEXT_FOUND_BY(next_function, function)
#define NEXT_FOUND_BY(find, function)                                                              \
    __extension__({                                                                                \
        static void *_Atomic cached;                                                               \
        void *found = cached;                                                                      \
        if (RARELY(!found))                                                                        \
            cached = found = find(#function);                                                      \
        (__typeof__(&(function)))found;                                                            \
    })

#endif
