/* This process's entry in the recording. */
#pragma once

#include "runtime.h"

/* A forked child finds this zeroed, and so announces itself anew. */
struct process {
    _Atomic uint32_t entry; /* in the catalog; 0 until this process records something */
    uint32_t pid;
};

/* The pointer is NULL until start-up. */
extern INTERNAL struct process *_Atomic process;

/* Start-up fills in the times here, and `process_announce` the rest. */
extern INTERNAL struct process_entry process_facts;

/* Once this is set the program may shut itself in, so no path or new descriptor may be needed. */
extern INTERNAL _Atomic bool process_has_had_enclave;

/* Start-up uses everything else, so the hooks reach it through the linker and not by name. A
 * constructor could not register it: another library's constructor may create an enclave first. */
extern INTERNAL bool (*const __start_sgxperf_start_up[])(bool needs_runtime);

/* Runs start-up, if that is still to do. False means that calls just pass through. */
static inline bool process_start(bool needs_runtime)
{
    return __start_sgxperf_start_up[0](needs_runtime);
}

/* Reads the program's path. Start-up calls it, so that a forked child need not. */
void process_find_executable(void);

/* Puts the process in the catalog if it is not there yet. Returns its entry, or 0. */
uint32_t process_announce(void);

static inline bool process_is_announced(void)
{
    return process && process->entry;
}
