/* Moves between the host's stack and the enclave's. */
    .macro begin_function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .endm

    .macro end_function name
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text

/* sgx_status_t enclave_entry(struct entry *entry)
 * Leaves a frame on the host's stack as the SDK does: a pointer, the aligned and cleared area for
 * the vector registers to which it points, and four words that begin with the same pointer. Ocalls
 * put their arguments below it. */
    .set SAVE_AREA_SIZE, 832
    begin_function enclave_entry
    push %rdi
    push %rdi
    call stack_for_entry
    test %rax, %rax
    jz 1f
    mov %rax, %rdx
    sub $SAVE_AREA_SIZE, %rsp
    and $-64, %rsp
    mov %rsp, %rdi
    mov %rdi, -16(%rbp)
    sub $32, %rsp
    mov %rdi, (%rsp)
    mov $SAVE_AREA_SIZE / 8, %ecx
    xor %eax, %eax
    rep stosq
    mov -8(%rbp), %rdi
    mov %rsp, %rsi
    mov %rdx, %rsp
    call enter_enclave
1:  end_function enclave_entry

/* sgx_status_t do_ocall(entry, index, ms, ocall, char *host_stack, char **last_sp)
 * Leaves a context as the SDK does, and calls ocall(entry, index, ms) on the host's stack. */
    .set CONTEXT_SIZE, 160
    .set OCALL_FLAG, 0x4f434944
    .hidden do_ocall
    begin_function do_ocall
    sub $CONTEXT_SIZE, %rsp
    mov %r9, -8(%rbp)
    movq $OCALL_FLAG, 32(%rsp)
    mov %rsi, 40(%rsp)
    mov (%r9), %rax
    mov %rax, 48(%rsp)
    mov %rbp, 88(%rsp)
    mov %rbx, 112(%rsp)
    mov %rsp, (%r9)
    and $-16, %r8
    mov %r8, %rsp
    call *%rcx
    mov -8(%rbp), %r9
    mov 48 - CONTEXT_SIZE(%rbp), %rcx
    mov %rcx, (%r9)
    end_function do_ocall

    .section .note.GNU-stack, "", @progbits
