/* Signal handlers. */
#include "scenario.h"

static volatile sig_atomic_t plain_count;
static volatile sig_atomic_t sent_value;

static void plain_handler(int signal_number)
{
    plain_count += signal_number == SIGUSR1;
}

static void informed_handler(int signal_number, siginfo_t *information, void *context)
{
    if (signal_number == SIGUSR2 && context)
        sent_value = information->si_value.sival_int;
}

/* One handler is installed before the first enclave, the other after. */
SCENARIO(handlers)
{
    signal(SIGUSR1, plain_handler);
    create_and_call();
    struct sigaction action = {.sa_sigaction = informed_handler,
                               .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaddset(&action.sa_mask, SIGHUP);
    sigaction(SIGUSR2, &action, NULL);

    struct sigaction seen;
    sigaction(SIGUSR2, NULL, &seen);
    EXPECT(seen.sa_sigaction == informed_handler && sigismember(&seen.sa_mask, SIGHUP));
    raise(SIGUSR1);
    raise(SIGUSR1);
    sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 42});
    EXPECT(plain_count == 2 && sent_value == 42);
    EXPECT(signal(SIGUSR1, SIG_IGN) == plain_handler);
    raise(SIGUSR1);

    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal_number = 1; signal_number <= SIGSYS; signal_number++) {
        sigaction(signal_number, NULL, &seen);
        printf("%d: default %d, flags %x, blocked %d\n", signal_number, seen.sa_handler == SIG_DFL,
               (unsigned)seen.sa_flags, sigismember(&blocked, signal_number));
    }
}
