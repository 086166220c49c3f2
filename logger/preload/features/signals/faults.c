#include "faults.h"

#include "base/checking_tools.h"
#include "base/confinement.h"
#include "base/signal_action.h"
#include "record/feature.h"
#include "record/lane.h"
#include "record/process.h"
#include "record/session.h"

bool signal_is_fault(int number)
{
    return number == SIGSEGV || number == SIGILL || number == SIGABRT || number == SIGFPE ||
           number == SIGBUS || number == SIGTRAP;
}

static _Atomic bool is_watching;

static bool is_memory_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

bool faults_runtime_takes(int number, ucontext_t *context)
{
    return is_memory_fault(number) && runtime.take_memory_fault &&
           runtime.take_memory_fault(context);
}

/* It may have interrupted enclave code, where in simulation mode nothing thread-local works. */
static void note_and_die(int number, siginfo_t *information, void *context)
{
    if (faults_runtime_takes(number, context))
        return;
    long pid = KERNEL(SYS_getpid), tid = KERNEL(SYS_gettid);
    /* What another process sends falls on any thread, and says nothing about that one. */
    bool is_own = information->si_code > 0 || information->si_pid == pid;
    if (is_own && process_is_announced() && !*session_hold) {
        struct record fault = record_of(RECORD_FAULT, monotonic_ns(), process->entry,
                                        (uint32_t)tid << 8 | (uint8_t)number);
        lane_record_alone(fault);
        TELL_FEATURES(thread_faulted, fault, context);
    }
    signal_die_of(number, information);
}

bool faults_is_stand_in(sighandler_t handler)
{
    return (uintptr_t)handler == (uintptr_t)note_and_die;
}

static void replace(int number, sighandler_t expected, bool by_stand_in)
{
    struct signal_action seen = {0};
    if (!signal_action_exchange(number, NULL, &seen) || seen.handler != expected)
        return;
    if (by_stand_in)
        signal_action_set_with_context(number, note_and_die);
    else
        signal_action_exchange(number, &(struct signal_action){0}, NULL);
}

void faults_keep_needed_handler(int number)
{
    if (is_watching && runtime.needs_fault_handler && is_memory_fault(number))
        replace(number, SIG_DFL, true);
}

void faults_watch(void)
{
    /* A filter may forbid the handler's system calls, and Valgrind takes a signal that is sent
     * again for its own crash. */
    if (confinement_is_the_programs_own() || valgrind_is_running())
        return;
    is_watching = true;
    /* The first process of a namespace does not die of a signal that it sends. */
    bool is_first_process = KERNEL(SYS_getpid) == 1;
    for (int number = 1; number <= SIGSYS; number++)
        if (is_first_process)
            faults_keep_needed_handler(number);
        else if (signal_is_fault(number))
            replace(number, SIG_DFL, true);
}

void faults_stop_watching(void)
{
    is_watching = false;
    for (int number = 1; number <= SIGSYS; number++)
        if (signal_is_fault(number))
            replace(number, (sighandler_t)(uintptr_t)note_and_die, false);
}
