/* Each thunk notes the signal and jumps to its handler, which so finds the kernel's own frame. */
#include "signals.h"

        .text
        .globl signal_thunks
        .hidden signal_thunks
        .balign SIGNAL_THUNK_BYTES
signal_thunks:
        .cfi_startproc
        .set thunk, 0
        .rept SIGNAL_THUNK_COUNT
        endbr64
        mov $thunk, %eax
        jmp note_and_jump
        .balign SIGNAL_THUNK_BYTES
        .set thunk, thunk + 1
        .endr

note_and_jump:
        /* The kernel puts the context right above the return address. Anyone else is a handler
         * passing on a signal that was noted already. */
        lea 8(%rsp), %rcx
        push %rdi
        .cfi_adjust_cfa_offset 8
        push %rsi
        .cfi_adjust_cfa_offset 8
        push %rdx
        .cfi_adjust_cfa_offset 8
        mov %eax, %esi
        cmp %rcx, %rdx
        je 1f
        xor %edx, %edx
1:      call signal_arrived
        pop %rdx
        .cfi_adjust_cfa_offset -8
        pop %rsi
        .cfi_adjust_cfa_offset -8
        pop %rdi
        .cfi_adjust_cfa_offset -8
        mov %rax, %r11
        xor %eax, %eax
        jmp *%r11
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
