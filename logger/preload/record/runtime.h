/* What a folder of runtimes/ offers to start-up, and what it tells everyone about its runtime. */
#pragma once

#include "base/compiler.h"
#include "base/loaded_files.h"
#include "base/mappings.h"
#include "enclave_registers.h"
#include "spool_format.h"

#include <ucontext.h>

struct name_list {
    const char *const *names; /* by the call's index; NULL where the binary does not tell */
    size_t count;
};

struct sdk {
    /* Returns an address in the runtime's code, or 0 if it is not loaded. No lock is held. */
    uintptr_t (*find)(void);
    /* Fills in `runtime`, whose `code` is set already. The process's lock is held. */
    void (*start)(void);
    /* `struct feature` describes these two. An SDK must have both. */
    bool (*hides_vdso)(uintptr_t caller);
    void (*process_ending)(void);

    /* The process's lock is held for the three that name calls, and the names are never freed. */
    /* Reads the enclave at `path`, or else in `buffer`. */
    struct name_list (*name_ecalls)(const char *path, struct mapped_file buffer);
    /* Reads the loaded files that make ecalls, while files may still be opened. */
    void (*learn_ocall_names)(void);
    /* Opens nothing. Returns NULL if no name was learnt. `last` is for `loaded_segment_find`. */
    const char *(*name_ocall)(struct loaded_segment *last, uintptr_t bridge);

    const struct register_finder *registers;
};

extern INTERNAL struct runtime {
    const struct sdk *sdk; /* NULL until start-up */
    struct mapping code;   /* empty if no runtime was loaded by then */
    uintptr_t in_code;     /* what `find` returned */
    bool is_hardware;
    bool is_simulation;
    enum aex_mode aex_mode;     /* what is in force, whatever was asked for */
    const char *aex_reason_off; /* why AEXs that were asked for are not measured, or NULL */
    /* If set, this must see the context of each signal before the program's handler does. */
    void (*adjust_signal_context)(int signal_number, ucontext_t *context);
} runtime;
