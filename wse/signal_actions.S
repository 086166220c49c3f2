/* The handler of the estimator's signals. It jumps to the program's own, if that is to run, which
 * so finds the kernel's frame. */
        .text
        .globl signal_entry
        .hidden signal_entry
        .type signal_entry, @function
signal_entry:
        .cfi_startproc
        endbr64
        .irp register, rdi, rsi, rdx
        push %\register
        .cfi_adjust_cfa_offset 8
        .endr
        call signal_take
        .irp register, rdx, rsi, rdi
        pop %\register
        .cfi_adjust_cfa_offset -8
        .endr
        test %rax, %rax
        jz 1f
        jmp *%rax
1:      ret
        .cfi_endproc
        .size signal_entry, . - signal_entry

        .section .note.GNU-stack, "", @progbits
