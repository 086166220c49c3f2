/* sgx_status_t call_on_stack(a, b, c, function, char *stack, char **left_stack)
 * Calls function(a, b, c) on another stack, after storing how far this one is in use. */
    .text
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, @function
call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rsp, (%r9)
    and $-16, %r8
    mov %r8, %rsp
    call *%rcx
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    .section .note.GNU-stack, "", @progbits
