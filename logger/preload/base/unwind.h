/* Steps from a frame of this thread's stack to its caller's, by the tables in .eh_frame.
 *
 * libgcc's unwinder cannot serve here. It is loaded from a file at its first use, and it follows
 * whatever it finds at the top of a fibre's stack, which crashes the program if that is no address.
 */
#pragma once

#include "compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* The program's arguments begin here, just above the main thread's first frame. */
extern INTERNAL uintptr_t main_stack_top;

struct stack_frame {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t bp;
    bool was_interrupted; /* by a signal, so `pc` is no return address */
};

/* Finds the frame of a hook's caller, given where the hook's return address lies. */
bool unwind_to_caller(uintptr_t return_slot, struct stack_frame *frame);

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_AT_THREAD_START,
    UNWIND_AT_FIBRE_START,
    UNWIND_LOST, /* in generated code, or code without tables; a fibre may start like that too */
};

/* Changes `frame` only if it steps. It cannot fault, and is safe in a signal handler. */
enum unwind_result unwind_step(struct stack_frame *frame);
