#include "signal_stack.h"

#include "base/kernel.h"
#include "record/threads.h"

#define LEAST_BYTES (4 * PAGE_BYTES)
/* The program's own handlers run here too. Only what they touch takes memory. */
#define LEVEL_BYTES (256 * PAGE_BYTES)
/* A handler that enters the enclave leaves its stack, and the kernel would then start the next
 * handler on top of it. So each level of nesting gets its own. */
#define LEVEL_COUNT 4

/* These are never freed: libc reuses an ended thread's pointer, and its new owner gets them. */
struct thread_stacks {
    char guard[PAGE_BYTES];
    char levels[LEVEL_COUNT][LEVEL_BYTES];
    uintptr_t owner;
    struct thread_stacks *next;
};

static struct thread_stacks *_Atomic all_stacks;

static struct thread_stacks *own_stacks(void)
{
    struct thread_stacks *stacks = all_stacks;
    while (stacks && stacks->owner != thread_pointer())
        stacks = stacks->next;
    if (stacks || !(stacks = kernel_allocate(sizeof *stacks)))
        return stacks;
    KERNEL(SYS_mprotect, stacks->guard, sizeof stacks->guard, PROT_NONE);
    stacks->owner = thread_pointer();
    while (!atomic_compare_exchange_weak(&all_stacks, &stacks->next, stacks)) {
    }
    return stacks;
}

/* The kernel refuses while the stack pointer is on the current signal stack. */
static void replace_from_elsewhere(const stack_t *stack)
{
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    long number = SYS_sigaltstack;
    uintptr_t elsewhere = 0;
    __asm__ volatile("xchg %1, %%rsp; syscall; xchg %1, %%rsp"
                     : "+a"(number), "+d"(elsewhere)
                     : "D"(stack), "S"(0L)
                     : "rcx", "r11", "memory");
    kernel_set_signal_mask(signal_mask);
}

void signal_stack_ensure(void)
{
    stack_t current = {0};
    KERNEL(SYS_sigaltstack, NULL, &current);
    if (!(current.ss_flags & (SS_DISABLE | SS_ONSTACK)) && current.ss_size >= LEAST_BYTES)
        return;
    struct thread_stacks *stacks = own_stacks();
    if (!stacks)
        return;
    size_t level = ((uintptr_t)current.ss_sp - (uintptr_t)stacks->levels) / LEVEL_BYTES;
    size_t next_level = level < LEVEL_COUNT - 1 ? level + 1 : 0;
    replace_from_elsewhere(&(stack_t){.ss_sp = stacks->levels[next_level], .ss_size = LEVEL_BYTES});
}
