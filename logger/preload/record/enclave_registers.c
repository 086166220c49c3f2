/* What the processor itself lays down, whichever the runtime. */
#include "enclave_registers.h"

#include "base/kernel.h"
#include "vdso_entry.h"

#define TCS_CSSA_OFFSET 24

struct ssa_registers {
    uintptr_t ax, cx, dx, bx, sp, bp, si, di, r8_to_r15[8], flags, pc;
};

/* The processor leaves the registers as ERESUME needs them. */
uintptr_t registers_interrupted_tcs(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    bool is_at_aep = registers[REG_RAX] == ERESUME && registers[REG_RCX] == registers[REG_RIP] &&
                     (uintptr_t)registers[REG_RBX] % PAGE_BYTES == 0;
    return is_at_aep ? (uintptr_t)registers[REG_RBX] : 0;
}

enum register_search registers_read_interrupted(struct memory_reader *enclave, uintptr_t tcs,
                                                uintptr_t first_ssa_registers,
                                                struct registers *registers)
{
    struct ssa_registers saved;
    uint32_t frames_in_use[2];
    if (!memory_read_exactly(enclave, tcs + TCS_CSSA_OFFSET, frames_in_use, sizeof frames_in_use) ||
        !memory_read_exactly(enclave, first_ssa_registers, &saved, sizeof saved))
        return REGISTERS_UNREADABLE;
    /* With more, the runtime was taking up an exception. */
    if (frames_in_use[0] != 1)
        return THREAD_IS_CROSSING;
    *registers = (struct registers){
        saved.pc, {saved.ax, saved.dx, saved.cx, saved.bx, saved.si, saved.di, saved.bp, saved.sp}};
    for (size_t i = 0; i < 8; i++)
        registers->general[8 + i] = saved.r8_to_r15[i];
    return REGISTERS_FOUND;
}
