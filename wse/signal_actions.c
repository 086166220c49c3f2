#include "signal_actions.h"

#include "base/clock.h"
#include "base/next_symbol.h"
#include "base/signal_action.h"
#include "record/runtime.h"
#include "signal_stack.h"
#include "watch.h"

#include <string.h>
#include <ucontext.h>

/* SIGSEGV must stay unblocked, so this signal, which x86 never raises, is blocked in its place. The
 * kernel then carries the program's wish through new threads, handlers and siglongjmp. */
#define SIGSEGV_PROXY SIGSTKFLT

static _Atomic(void *) hidden_sigaction, hidden_signal, hidden_sysv_signal, hidden_sigset,
    hidden_sigprocmask, hidden_pthread_sigmask;

/* signal_actions.S defines the first. The second returns the handler to go on to, or NULL. */
void signal_entry(int number, siginfo_t *information, void *context);
sighandler_t signal_take(int number, siginfo_t *information, ucontext_t *context);

static long started_pid;
static struct sigaction program_actions[NSIG];

/* A child of vfork shares this memory, but has actions of its own. */
static bool is_started(void)
{
    return started_pid && started_pid == KERNEL(SYS_getpid);
}

static bool is_request(int number)
{
    return number == SIGUSR1 || number == SIGUSR2;
}

/* The runtime's handler for each of these faults enters the enclave, and so needs preparing. */
static bool is_ours(int number)
{
    return number == SIGSEGV || number == SIGFPE || number == SIGILL || number == SIGBUS ||
           number == SIGTRAP || is_request(number);
}

static bool is_function(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

static int call_sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    return ((__typeof__(&sigaction))hidden_sigaction)(number, action, earlier);
}

static uint64_t with_proxy(uint64_t mask)
{
    uint64_t proxy = mask & SIGNAL_BIT(SIGSEGV) ? SIGNAL_BIT(SIGSEGV_PROXY) : 0;
    return (mask & ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGSEGV_PROXY))) | proxy;
}

static uint64_t without_proxy(uint64_t mask)
{
    return mask & SIGNAL_BIT(SIGSEGV_PROXY) ? mask | SIGNAL_BIT(SIGSEGV) : mask;
}

/* Any handler may interrupt enclave code, whose stack has closed pages; and may touch some. */
static struct sigaction for_the_kernel(int number, struct sigaction action)
{
    if (is_ours(number)) {
        int restart = is_function(action.sa_handler) ? action.sa_flags & SA_RESTART : SA_RESTART;
        action.sa_sigaction = signal_entry;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | restart;
        memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    } else if (is_function(action.sa_handler)) {
        action.sa_flags |= SA_ONSTACK;
        action.sa_mask.__val[0] = with_proxy(action.sa_mask.__val[0]);
    }
    return action;
}

static int exchange(int number, const struct sigaction *action, struct sigaction *earlier)
{
    if (!is_started() || number < 1 || number >= NSIG)
        return call_sigaction(number, action, earlier);
    struct sigaction substitute = action ? for_the_kernel(number, *action) : (struct sigaction){0};
    int result = call_sigaction(number, action ? &substitute : NULL, earlier);
    if (result != 0)
        return result;
    const struct sigaction *known = &program_actions[number];
    if (is_ours(number)) {
        *earlier = *known;
    } else if (earlier->sa_handler == known->sa_handler) {
        earlier->sa_flags &= known->sa_flags | ~SA_ONSTACK;
        earlier->sa_mask = known->sa_mask;
    }
    if (action)
        program_actions[number] = *action;
    return 0;
}

static int watched_sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    struct sigaction replaced = {0};
    uint64_t signal_mask = lock_enter(&watch_lock);
    int result = exchange(number, action ? &wanted : NULL, &replaced);
    lock_leave(&watch_lock, signal_mask);
    if (result == 0 && earlier)
        *earlier = replaced;
    return result;
}

/* Takes in an action that was installed past us. */
static void adopt(int number)
{
    struct sigaction action = {0};
    struct sigaction replaced = {0};
    if (call_sigaction(number, NULL, &action) == 0 &&
        (is_ours(number) || is_function(action.sa_handler)))
        exchange(number, &action, &replaced);
}

void signal_actions_start(void)
{
    if (started_pid)
        return;
    started_pid = KERNEL(SYS_getpid);
    for (int number = 1; number < NSIG; number++)
        if (number <= SIGSYS || number >= SIGRTMIN) /* those in between are libc's own */
            adopt(number);
}

void signal_actions_follow_fork(void)
{
    if (started_pid)
        started_pid = KERNEL(SYS_getpid);
}

static sighandler_t install(void *installer, int number, sighandler_t handler, unsigned flags)
{
    __typeof__(&signal) call_installer = (__typeof__(&signal))installer;
    if (handler == SIG_HOLD || handler == SIG_ERR)
        return call_installer(number, handler);
    if (is_ours(number)) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
        return watched_sigaction(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
    }
    sighandler_t earlier = call_installer(number, handler);
    uint64_t signal_mask = lock_enter(&watch_lock);
    if (is_started() && earlier != SIG_ERR)
        adopt(number);
    lock_leave(&watch_lock, signal_mask);
    return earlier;
}

static sighandler_t watched_signal(int number, sighandler_t handler)
{
    return install(hidden_signal, number, handler, SA_RESTART);
}

static sighandler_t watched_sysv_signal(int number, sighandler_t handler)
{
    return install(hidden_sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

static sighandler_t watched_sigset(int number, sighandler_t handler)
{
    return install(hidden_sigset, number, handler, 0);
}

static int set_mask(__typeof__(&sigprocmask) set, int how, const sigset_t *signals,
                    sigset_t *earlier)
{
    sigset_t wanted = signals ? *signals : (sigset_t){0};
    uint64_t kept = how == SIG_UNBLOCK ? wanted.__val[0] & SIGNAL_BIT(SIGSEGV) : 0;
    wanted.__val[0] = with_proxy(wanted.__val[0]) | kept;
    int result = set(how, signals ? &wanted : NULL, earlier);
    if (result == 0 && earlier)
        earlier->__val[0] = without_proxy(earlier->__val[0]);
    return result;
}

static int watched_sigprocmask(int how, const sigset_t *signals, sigset_t *earlier)
{
    return set_mask((__typeof__(&sigprocmask))hidden_sigprocmask, how, signals, earlier);
}

static int watched_pthread_sigmask(int how, const sigset_t *signals, sigset_t *earlier)
{
    return set_mask((__typeof__(&sigprocmask))hidden_pthread_sigmask, how, signals, earlier);
}

void *signal_actions_interpose(const char *name, void *next)
{
    static const struct {
        const char *name;
        void *watched;
        void *_Atomic *hidden;
    } functions[] = {
        {"sigaction", (void *)watched_sigaction, &hidden_sigaction},
        {"signal", (void *)watched_signal, &hidden_signal},
        {"bsd_signal", (void *)watched_signal, &hidden_signal},
        {"sysv_signal", (void *)watched_sysv_signal, &hidden_sysv_signal},
        {"__sysv_signal", (void *)watched_sysv_signal, &hidden_sysv_signal},
        {"sigset", (void *)watched_sigset, &hidden_sigset},
        {"sigprocmask", (void *)watched_sigprocmask, &hidden_sigprocmask},
        {"pthread_sigmask", (void *)watched_pthread_sigmask, &hidden_pthread_sigmask},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].name, name) == 0) {
            *functions[i].hidden = next;
            return functions[i].watched;
        }
    }
    return next;
}

static uint64_t kernel_mask_of(const sigset_t *signals)
{
    return signals->__val[0];
}

/* Does what the kernel would have done for the program's action. Releases the lock. */
static sighandler_t pass_on(int number, siginfo_t *information, const ucontext_t *context)
{
    struct sigaction *action = &program_actions[number];
    sighandler_t handler = action->sa_handler;
    uint64_t interrupted_mask = without_proxy(kernel_mask_of(&context->uc_sigmask));
    uint64_t signal_mask = interrupted_mask | kernel_mask_of(&action->sa_mask) |
                           (action->sa_flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
    /* A fault whose signal is blocked passes every handler by. */
    if ((interrupted_mask & SIGNAL_BIT(number)) && information->si_code > 0 && number == SIGSEGV)
        handler = SIG_DFL;
    if (is_function(handler) && ((unsigned)action->sa_flags & SA_RESETHAND))
        action->sa_handler = SIG_DFL;
    bool is_in_enclave = watch_overlaps((uintptr_t)context->uc_mcontext.gregs[REG_RIP], 1);
    lock_release(&watch_lock);
    if (is_function(handler)) {
        /* Elsewhere a new stack would break a fortified longjmp, which checks the current one. */
        if (is_in_enclave)
            signal_stack_ensure();
        kernel_set_signal_mask(with_proxy(signal_mask));
        return handler;
    }
    if (!is_request(number) && (handler == SIG_DFL || information->si_code > 0))
        signal_die_of(number, information);
    return NULL;
}

/* A fault that the logger has turned into a signal is none of the program's either. */
static bool take_fault(const siginfo_t *information, ucontext_t *context)
{
    return (information->si_code == SEGV_ACCERR &&
            watch_take_fault((uintptr_t)information->si_addr)) ||
           (runtime.needs_fault_handler && runtime.take_memory_fault(context));
}

/* It may have interrupted enclave code, where in simulation mode nothing thread-local works. */
sighandler_t signal_take(int number, siginfo_t *information, ucontext_t *context)
{
    lock_acquire(&watch_lock);
    if (is_request(number)) {
        watch_print();
        if (number == SIGUSR1)
            watch_begin_window(WINDOW_SIGNAL, monotonic_ns());
    } else if (number == SIGSEGV && take_fault(information, context)) {
        lock_release(&watch_lock);
        return NULL;
    }
    return pass_on(number, information, context);
}

void signal_actions_unblock_faults(void)
{
    uint64_t faults = SIGNAL_BIT(SIGSEGV), proxy = SIGNAL_BIT(SIGSEGV_PROXY), blocked = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, &blocked, sizeof faults);
    if (blocked & faults)
        KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &proxy, NULL, sizeof proxy);
}

/* A parent that blocked all but the faults has not asked for SIGSEGV to be blocked. */
static __attribute__((constructor)) void forget_inherited_proxy(void)
{
    uint64_t proxy = SIGNAL_BIT(SIGSEGV_PROXY), blocked = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    if ((blocked & proxy) && !(blocked & SIGNAL_BIT(SIGSEGV)))
        KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &proxy, NULL, sizeof proxy);
}
