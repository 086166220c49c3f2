#include "stacks.h"

#include <stdint.h>
#include <string.h>

#define SAVED_REGISTERS 6

void switch_by_hand(void **from, void *to);
void trampoline(void);

/* The trampoline's tables say that a return address lies past the top of the stack. */
__asm__(".text\n"
        "switch_by_hand:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n"
        "trampoline: .cfi_startproc; call *%r15; ud2; .cfi_endproc\n"
        ".globl call_without_tables\n"
        "call_without_tables: sub $4104, %rsp; call *%rdi; add $4104, %rsp; ret\n");

void fibre_make(struct fibre *fibre, const char *way, char *stack, size_t size_bytes,
                void (*entry)(void))
{
    if (strcmp(way, "ucontext") == 0) {
        getcontext(&fibre->context);
        fibre->context.uc_stack = (stack_t){stack, 0, size_bytes};
        makecontext(&fibre->context, entry, 0);
        return;
    }
    uintptr_t *top = (uintptr_t *)(stack + size_bytes);
    if (strcmp(way, "trampoline") == 0) {
        *--top = (uintptr_t)trampoline;
    } else {
        *--top = strcmp(way, "junk") == 0 ? 0xdeadbeef : 0;
        *--top = (uintptr_t)entry;
    }
    top -= SAVED_REGISTERS;
    *top = (uintptr_t)entry;
    fibre->stack_pointer = top;
}

void fibre_switch(struct fibre *from, struct fibre *to)
{
    if (to->stack_pointer)
        switch_by_hand(&from->stack_pointer, to->stack_pointer);
    else
        swapcontext(&from->context, &to->context);
}
