/* What a folder of runtimes/ offers to start-up, and what it tells everyone about its runtime. */
#pragma once

#include "base/compiler.h"
#include "base/mappings.h"
#include "spool_format.h"

#include <ucontext.h>

struct sdk {
    /* Returns an address in the runtime's code, or 0 if it is not loaded. No lock is held. */
    uintptr_t (*find)(void);
    /* Fills in `runtime`, whose `code` is set already. The process's lock is held. */
    void (*start)(void);
    /* These are as in `struct feature`, but not optional. */
    bool (*hides_vdso)(uintptr_t caller);
    void (*process_ending)(void);
};

extern INTERNAL struct runtime {
    const struct sdk *sdk; /* NULL until start-up */
    struct mapping code;   /* empty if no runtime was loaded by then */
    bool is_hardware;
    bool is_simulation;
    enum aex_mode aex_mode;     /* what is in force, whatever was asked for */
    const char *aex_reason_off; /* NULL unless they were asked for, and cannot be measured */
    /* If it is set, it has to see the context of each signal before the handler does. */
    void (*adjust_signal_context)(int signal_number, ucontext_t *context);
} runtime;
