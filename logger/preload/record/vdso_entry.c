#include "vdso_entry.h"

#include "base/kernel.h"
#include "base/vdso_image.h"
#include "feature.h"

#include <elf.h>

#define EEXIT 4
#define PAGE_FAULT 14
#define MOST_RUNTIMES 16
/* An ENCLU's own fault raises one of these, and would kill the process if it were blocked. */
#define ENCLU_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

struct outcome {
    uint32_t leaf; /* EEXIT, or else the one that faulted; ERESUME also after a fault inside */
    uint16_t vector;
    uint16_t error_code;
    uint64_t address;
};

/* The kernel's struct sgx_enclave_run. */
struct run {
    uint64_t tcs;
    struct outcome outcome;
    void (*callback)(void);
    uint64_t rest[28];
};

struct arguments {
    uint64_t di, si, dx, cx, r8, r9;
};

/* One call of the vDSO, which spans an ecall with all its ocalls. The vDSO is given `run`. */
struct passage {
    struct run run;
    struct arguments going_in, coming_out;
    struct run *runtimes_run;
    struct outcome signalled; /* its leaf is 0 unless the moved ENCLU has just faulted */
    uint64_t unblocked_signals;
};

_Static_assert(PASSAGE_START + sizeof(struct passage) == PASSAGE_FRAME_BYTES &&
                   offsetof(struct passage, going_in) == PASSAGE_GOING_IN &&
                   offsetof(struct passage, coming_out) == PASSAGE_COMING_OUT &&
                   offsetof(struct passage, runtimes_run) == PASSAGE_RUNTIMES_RUN &&
                   offsetof(struct run, callback) == RUN_CALLBACK,
               "vdso_entry.S knows the layout");

/* These are shared with vdso_entry.S. */
void vdso_entry_enter(void);
void vdso_entry_callback(void);
uintptr_t passage_begin(struct passage *passage, struct run *runtimes_run);
int passage_come_out(struct passage *passage);
int passage_go_on(struct passage *passage, int leaf);

static uintptr_t kernels_entry;
static void (*count_faults_exit)(void); /* NULL unless the ENCLU has been moved */

/* The start of the code of each library that was led to us. */
static _Atomic uintptr_t served[MOST_RUNTIMES];
static _Atomic size_t served_count;

uintptr_t vdso_entry_answer(uintptr_t caller)
{
    struct mapping code;
    uintptr_t entry =
        count_faults_exit || features_take_page_faults() ? vdso_image_find_entry() : 0;
    if (!entry || !mapping_find(caller, &code) || !file_holds(code.path, VDSO_ENTRY_NAME))
        return __getauxval(AT_SYSINFO_EHDR);
    kernels_entry = entry;
    served[served_count++ % MOST_RUNTIMES] = code.start;
    return vdso_image_with_entry((uintptr_t)vdso_entry_enter);
}

bool vdso_entry_serves(const struct mapping *code)
{
    for (size_t i = 0; i < served_count && i < MOST_RUNTIMES; i++)
        if (served[i] == code->start)
            return true;
    return false;
}

bool vdso_entry_is_bypassed(const struct mapping *code)
{
    return !vdso_entry_serves(code) && vdso_image_find_entry() &&
           file_holds(code->path, VDSO_ENTRY_NAME);
}

void vdso_entry_note_moved_enclu(void (*count_exit)(void))
{
    count_faults_exit = count_exit;
}

/* The callback may have changed the runtime's structure, so it is read before each entry. */
int passage_go_on(struct passage *passage, int leaf)
{
    if (leaf <= 0)
        return leaf;
    passage->run = *passage->runtimes_run;
    passage->run.callback = vdso_entry_callback;
    passage->signalled.leaf = 0;
    uint64_t blocked = 0;
    if (count_faults_exit)
        KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){ENCLU_SIGNALS}, &blocked,
               sizeof blocked);
    passage->unblocked_signals = blocked & ENCLU_SIGNALS;
    return leaf;
}

/* Returns the function to call. */
uintptr_t passage_begin(struct passage *passage, struct run *runtimes_run)
{
    passage->runtimes_run = runtimes_run;
    passage_go_on(passage, EENTER);
    return kernels_entry;
}

/* Returns the leaf to try again, or 0 if the runtime is to hear of this exit. */
int passage_come_out(struct passage *passage)
{
    if (passage->unblocked_signals)
        KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &passage->unblocked_signals, NULL, sizeof(uint64_t));
    struct outcome outcome = passage->signalled.leaf ? passage->signalled : passage->run.outcome;
    if (count_faults_exit && passage->run.outcome.leaf == ERESUME)
        count_faults_exit();
    if (outcome.leaf == EEXIT || outcome.vector != PAGE_FAULT ||
        !features_take_page_fault(outcome.address)) {
        passage->runtimes_run->outcome = outcome;
        return 0;
    }
    /* With AEX-Notify, ERESUME enters the enclave afresh, with what an exit leaves in these. */
    if (outcome.leaf == ERESUME)
        passage->going_in = (struct arguments){0};
    return (int)outcome.leaf;
}

bool vdso_entry_take_signal(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    /* RBP is the vDSO's frame, and the run is its seventh argument. */
    struct passage *passage = ((struct passage **)registers[REG_RBP])[2];
    if (passage->run.callback != vdso_entry_callback)
        return false;
    struct outcome fault = {(uint32_t)registers[REG_RAX], (uint16_t)registers[REG_TRAPNO],
                            (uint16_t)registers[REG_ERR], 0};
    fault.address = fault.vector == PAGE_FAULT ? (uint64_t)registers[REG_CR2] : 0;
    passage->signalled = fault;
    registers[REG_RDI] = fault.vector;
    registers[REG_RSI] = fault.error_code;
    registers[REG_RDX] = (greg_t)fault.address;
    registers[REG_RIP] += ENCLU_BYTES; /* as after an EEXIT, which leads to the callback */
    return true;
}
