#include "signal_action.h"

#include "compiler.h"

#define HAS_RESTORER 0x04000000 /* SA_RESTORER, which libc's headers leave out */

bool signal_action_exchange(int number, const struct signal_action *action,
                            struct signal_action *earlier)
{
    return KERNEL(SYS_rt_sigaction, number, action, earlier, sizeof action->mask) == 0;
}

/* Calls rt_sigreturn, with the very instructions that debuggers look for. */
INTERNAL void return_from_handler(void);
__asm__(".pushsection .text\nreturn_from_handler: mov $15, %rax\nsyscall\n.popsection");

static bool set(int number, sighandler_t handler, unsigned long flags)
{
    struct signal_action action = {handler, flags | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
                                   return_from_handler, UINT64_MAX};
    return signal_action_exchange(number, &action, NULL);
}

bool signal_action_set(int number, sighandler_t handler)
{
    return set(number, handler, 0);
}

bool signal_action_set_with_context(int number, void (*handler)(int, siginfo_t *, void *))
{
    return set(number, (sighandler_t)(uintptr_t)handler, SA_SIGINFO);
}

void signal_die_of(int number, siginfo_t *information)
{
    signal_action_exchange(number, &(struct signal_action){0}, NULL);
    KERNEL(SYS_rt_tgsigqueueinfo, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number, information);
}
