/* The AEP. The processor comes here after each asynchronous exit, and every register must reach
 * ERESUME as it was: with AEX-Notify, RAX, RDI and RSI carry the runtime's arguments. */

        /* Below the stack pointer lie the interrupted code's red zone, and above it live ocall
         * arguments. lea, unlike add and sub, leaves the flags alone. */
        .set RED_ZONE_BYTES, 128

        .macro begin_and_count
        endbr64
        lea -RED_ZONE_BYTES(%rsp), %rsp
        pushfq
        push %rax
        mov aex_count_of_thread@gottpoff(%rip), %rax
        incl %fs:(%rax)
        .endm

        .macro resume
        pop %rax
        popfq
        lea RED_ZONE_BYTES(%rsp), %rsp
        notrack jmp *aex_original_aep(%rip)
        .endm

        .text
        .globl aex_counting_trampoline, aex_tracing_trampoline
        .hidden aex_counting_trampoline, aex_tracing_trampoline

aex_counting_trampoline:
        begin_and_count
        resume

aex_tracing_trampoline:
        begin_and_count
        .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
        push %\register
        .endr
        mov %rsp, %rbp
        cld

        /* Moving to a new segment runs libc's string functions, which use vector registers. */
        sub aex_xsave_bytes(%rip), %rsp
        and $-64, %rsp
        .irp offset, 512, 520, 528, 536, 544, 552, 560, 568 /* XRSTOR wants a zeroed header */
        movq $0, \offset(%rsp)
        .endr
        mov $-1, %eax
        mov $-1, %edx
        xsave64 (%rsp)
        call aex_note
        mov $-1, %eax
        mov $-1, %edx
        xrstor64 (%rsp)

        mov %rbp, %rsp
        .irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx
        pop %\register
        .endr
        resume

        .section .note.GNU-stack, "", @progbits
