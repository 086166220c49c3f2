#include "processor.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define EENTER 2
#define ERESUME 3
#define ENCLU_BYTES 3
#define RED_ZONE_WORDS 16
#define STATUS_AND_DIRECTION_FLAGS 0xcd5

static struct enclave_run *current;
static gregset_t at_entry;
static gregset_t at_exit;
static struct _libc_xmmreg vectors_at_exit[16];
static sigjmp_buf *way_out;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "disturbed: %s\n", what);
        _exit(99);
    }
}

/* Gives every register a value of its own, and goes to the AEP. */
static void exit_asynchronously(mcontext_t *state)
{
    greg_t *registers = state->gregs;
    greg_t pattern = 0x0123456789abcdef * (current->exits_left % 7 + 1);
    for (int i = REG_R8; i <= REG_RDX; i++)
        registers[i] = pattern + i;
    registers[REG_RAX] = ERESUME;
    registers[REG_RBX] = (greg_t)current;
    registers[REG_RIP] = registers[REG_RCX] = (greg_t)current->aep;
    registers[REG_EFL] &= ~STATUS_AND_DIRECTION_FLAGS;
    registers[REG_EFL] |= current->exits_left % 2 ? STATUS_AND_DIRECTION_FLAGS : 0;
    for (int i = 0; i < 16; i++)
        memset(&state->fpregs->_xmm[i], (int)(current->exits_left + i + 1),
               sizeof *vectors_at_exit);
    for (int i = 1; i <= RED_ZONE_WORDS; i++)
        ((greg_t *)registers[REG_RSP])[-i] = pattern;
    memcpy(at_exit, registers, sizeof at_exit);
    memcpy(vectors_at_exit, state->fpregs->_xmm, sizeof vectors_at_exit);
    current->exits_left--;
}

static void check_resumption(const mcontext_t *state)
{
    const greg_t *registers = state->gregs;
    require(memcmp(registers, at_exit, REG_RIP * sizeof *registers) == 0, "a general register");
    require(!((registers[REG_EFL] ^ at_exit[REG_EFL]) & STATUS_AND_DIRECTION_FLAGS), "the flags");
    require(memcmp(vectors_at_exit, state->fpregs->_xmm, sizeof vectors_at_exit) == 0, "a vector");
    for (int i = 1; i <= RED_ZONE_WORDS; i++)
        require(((greg_t *)registers[REG_RSP])[-i] == at_exit[REG_R8] - REG_R8, "the red zone");
    current->eresume_at = (uintptr_t)registers[REG_RIP];
}

static void run_on(mcontext_t *state)
{
    if (current->exits_left > 0) {
        exit_asynchronously(state);
    } else if (way_out) {
        siglongjmp(*way_out, 1);
    } else {
        memcpy(state->gregs, at_entry, (REG_EFL + 1) * sizeof *at_entry);
        state->gregs[REG_RIP] += ENCLU_BYTES;
    }
}

static void on_enclu(int signal_number, siginfo_t *information, void *context)
{
    (void)signal_number, (void)information;
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    require(memcmp((void *)state->gregs[REG_RIP], "\x0f\x01\xd7", ENCLU_BYTES) == 0, "the code");
    if (state->gregs[REG_RAX] == EENTER) {
        memcpy(at_entry, state->gregs, sizeof at_entry);
        current = (struct enclave_run *)state->gregs[REG_RBX];
        current->aep = (uintptr_t)state->gregs[REG_RCX];
    } else {
        check_resumption(state);
        if (current->eresume_faults) {
            raise(SIGSEGV); /* blocked until this handler returns, so it arrives at the ERESUME */
            return;
        }
    }
    run_on(state);
}

static void on_fault(int signal_number, siginfo_t *information, void *context)
{
    (void)signal_number, (void)information;
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    require(current && current->eresume_faults, "memory");
    current->eresume_faults = 0;
    current->fault_seen_at = (uintptr_t)state->gregs[REG_RIP];
    run_on(state);
}

void processor_start(void)
{
    struct sigaction action = {.sa_sigaction = on_enclu, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGSEGV);
    sigaction(SIGILL, &action, NULL);
    action.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &action, NULL);
}

void processor_run_from(const void *code, struct enclave_run *run)
{
    static sigjmp_buf here;
    way_out = &here;
    if (!sigsetjmp(here, 1))
        __asm__ volatile("sub $256, %%rsp; jmp *%0" : : "r"(code), "b"(run) : "memory");
    way_out = NULL;
}
