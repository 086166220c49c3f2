#include "sampling_signal.h"

#include "base/options.h"
#include "base/signal_action.h"
#include "record/thread_pointer.h"
#include "record/threads.h"

#include <string.h>

#define SAMPLING_BIT SIGNAL_BIT(SAMPLING_SIGNAL)

typedef int mask_setter(int how, const sigset_t *signals, sigset_t *earlier);
typedef sighandler_t installer(int number, sighandler_t handler);

static void (*_Atomic sample_taker)(const ucontext_t *context);
static struct sigaction program_action;
static _Atomic(void *) next_sigaction, next_sigprocmask, next_pthread_sigmask, next_signal,
    next_sysv_signal, next_sigset;

union sigval sampling_signal_value(void)
{
    return (union sigval){.sival_ptr = &program_action};
}

static void pass_on(int number, siginfo_t *information, void *context)
{
    struct sigaction action = program_action;
    if (action.sa_handler == SIG_DFL) {
        signal_action_set(number, SIG_DFL);
        KERNEL(SYS_tgkill, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number);
    } else if (action.sa_handler != SIG_IGN) {
        const sigset_t *interrupted_mask = &((ucontext_t *)context)->uc_sigmask;
        kernel_set_signal_mask(interrupted_mask->__val[0] | action.sa_mask.__val[0] | SAMPLING_BIT);
        action.sa_sigaction(number, information, context);
    }
}

static NOT_SANITIZED void on_signal(int number, siginfo_t *information, void *context)
{
    if (information->si_code != SI_TIMER || information->si_ptr != &program_action) {
        pass_on(number, information, context);
        return;
    }
    uintptr_t enclaves_pointer = thread_pointer_take_for_host();
    uintptr_t found = exchange_thread_word(thread_pointer_now());
    sample_taker(context);
    exchange_thread_word(found);
    thread_pointer_give_back(enclaves_pointer);
}

bool sampling_signal_start(void (*take_sample)(const ucontext_t *context))
{
    struct signal_action earlier = {0};
    signal_action_exchange(SAMPLING_SIGNAL, NULL, &earlier);
    program_action.sa_handler = earlier.handler;
    program_action.sa_flags = (int)earlier.flags;
    program_action.sa_mask.__val[0] = earlier.mask;
    sample_taker = take_sample;
    return signal_action_set_with_context(SAMPLING_SIGNAL, on_signal);
}

void sampling_signal_unblock(void)
{
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){SAMPLING_BIT}, NULL, sizeof(uint64_t));
}

/* A handler on the signal stack may enter a simulated enclave, as the runtime's own does for each
 * exception. The kernel then takes that stack for free, and would put our frame over the handler's.
 */
static int shield_action(int number, const struct sigaction *action, struct sigaction *earlier)
{
    struct sigaction wanted = action ? *action : program_action;
    if (number == SAMPLING_SIGNAL && sample_taker) {
        if (earlier)
            *earlier = program_action;
        program_action = wanted;
        return 0;
    }
    if (wanted.sa_flags & SA_ONSTACK)
        wanted.sa_mask.__val[0] |= SAMPLING_BIT;
    return ((__typeof__(&sigaction))next_sigaction)(number, action ? &wanted : NULL, earlier);
}

static sighandler_t install(void *next, int number, sighandler_t handler)
{
    if (number != SAMPLING_SIGNAL || !sample_taker)
        return ((installer *)next)(number, handler);
    struct sigaction action = {.sa_handler = handler};
    shield_action(number, handler == SIG_HOLD ? NULL : &action, &action);
    return action.sa_handler;
}

static sighandler_t shield_signal(int number, sighandler_t handler)
{
    return install(next_signal, number, handler);
}

static sighandler_t shield_sysv_signal(int number, sighandler_t handler)
{
    return install(next_sysv_signal, number, handler);
}

static sighandler_t shield_sigset(int number, sighandler_t handler)
{
    return install(next_sigset, number, handler);
}

/* The signal stays blocked where it is so already: inside a handler on the signal stack. */
static int set_mask(void *next, int how, const sigset_t *signals, sigset_t *earlier)
{
    if (!signals || how == SIG_UNBLOCK || !(signals->__val[0] & SAMPLING_BIT))
        return ((mask_setter *)next)(how, signals, earlier);
    uint64_t blocked = 0;
    if (how == SIG_SETMASK)
        KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    sigset_t wanted = *signals;
    wanted.__val[0] &= ~SAMPLING_BIT | blocked;
    return ((mask_setter *)next)(how, &wanted, earlier);
}

static int shield_sigprocmask(int how, const sigset_t *signals, sigset_t *earlier)
{
    return set_mask(next_sigprocmask, how, signals, earlier);
}

static int shield_pthread_sigmask(int how, const sigset_t *signals, sigset_t *earlier)
{
    return set_mask(next_pthread_sigmask, how, signals, earlier);
}

void *sampling_signal_interpose(const char *name, void *next)
{
    static const struct {
        const char *name;
        void *shield;
        void *_Atomic *next;
    } functions[] = {
        {"sigaction", (void *)shield_action, &next_sigaction},
        {"signal", (void *)shield_signal, &next_signal},
        {"bsd_signal", (void *)shield_signal, &next_signal},
        {"sysv_signal", (void *)shield_sysv_signal, &next_sysv_signal},
        {"__sysv_signal", (void *)shield_sysv_signal, &next_sysv_signal},
        {"sigset", (void *)shield_sigset, &next_sigset},
        {"sigprocmask", (void *)shield_sigprocmask, &next_sigprocmask},
        {"pthread_sigmask", (void *)shield_pthread_sigmask, &next_pthread_sigmask},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].name, name) == 0 && options_get()->stacks) {
            *functions[i].next = next;
            return functions[i].shield;
        }
    }
    return next;
}
