/* Functions as cryptographic libraries and interpreters write them. */
    .text
    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .endm

    /* It uses RBP as an ordinary register, and leaves most of its frame as it found it. */
    .macro spin_in_frame
    sub $256, %rsp
    push %rbp
    mov %rdi, %rbp
1:  dec %rbp
    jnz 1b
    pop %rbp
    add $256, %rsp
    ret
    .endm

    function without_rules
    spin_in_frame
    .size without_rules, . - without_rules

    function with_wrong_rules
    .cfi_startproc
    spin_in_frame
    .cfi_endproc
    .size with_wrong_rules, . - with_wrong_rules

    /* Its rules begin only after its first instruction, as Intel's compiler writes them. */
    function late_rules
    endbr64
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
    call *%rsi
    pop %rax
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size late_rules, . - late_rules

    /* Its helper has neither rules nor a symbol, and runs through several instructions. */
    function calls_nameless
    .cfi_startproc
    call .Lnameless
    ret
    .cfi_endproc
    .size calls_nameless, . - calls_nameless
.Lnameless:
    .rept 8
    imul %rax, %rax
    .endr
    dec %rdi
    jnz .Lnameless
    ret

    /* It has a frame pointer, but no rules and no size. */
    function trampoline
    push %rbp
    mov %rsp, %rbp
    sub $64, %rsp
    call *%rdi
    leave
    ret

    function hold_in_registers
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    .irp register, rax, rbx, rcx, rdx, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    mov %rdi, %\register
    .endr
    push %rdi
    movq %rdi, %xmm0
1:  dec %rsi
    jnz 1b
    pop %rdi
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret
    .size hold_in_registers, . - hold_in_registers

    .section .note.GNU-stack, "", @progbits
