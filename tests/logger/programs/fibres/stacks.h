/* Ways to run code on another stack, or through code that has no unwinding tables. */
#ifndef STACKS_H
#define STACKS_H

#include <stddef.h>
#include <ucontext.h>

struct fibre {
    ucontext_t context;
    void *stack_pointer;
};

/* `way` is "ucontext", or a switch by hand under which lies a "zero", "junk" or a "trampoline" that
 * has tables. `entry` must not return. */
void fibre_make(struct fibre *fibre, const char *way, char *stack, size_t size_bytes,
                void (*entry)(void));
void fibre_switch(struct fibre *from, struct fibre *to);

void call_without_tables(void (*function)(void));

#endif
