/* The hooks in an ordinary process: a confidential VM's program, or the host of an enclave. */
#include "hooks.h"
#include "recorder.h"

#include <signal.h>

/* Read through %fs directly, which simulation mode leaves alone. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

static const struct method_recorder *_Atomic recorder;
static _Atomic bool is_off;
static PER_THREAD struct method_thread *own_thread;
static PER_THREAD bool is_attaching; /* the program's malloc may be instrumented */

STEP uint64_t thread_pointer(void)
{
    uint64_t self;
    __asm__("mov %%fs:0x10, %0" : "=r"(self));
    return self;
}

/* At a thread's first function, and its first after a fork. */
RARE_STEP struct method_view *attach(enum hook_kind kind)
{
    if (is_attaching)
        return NULL;
    is_attaching = true;
    if (!recorder)
        recorder = find_recorder();
    struct method_thread *thread = recorder ? recorder->attach_thread() : NULL;
    is_attaching = false;
    own_thread = NULL;
    if (!thread) {
        is_off = true;
        return NULL;
    }
    if (!thread->view.tree) {
        if (kind == HOOK_ENTER)
            recorder->count_lost_call();
        return NULL;
    }
    own_thread = thread;
    if (!thread->view.tree->is_calibrated)
        calibrate(&thread->view);
    return &thread->view;
}

STEP struct method_view *view_for(enum hook_kind kind, uint64_t frame)
{
    (void)frame;
    struct method_thread *thread = own_thread;
    if (__builtin_expect(thread && thread->owner == thread_pointer(), 1))
        return &thread->view;
    return is_off ? NULL : attach(kind);
}

STEP uint64_t key_of(const void *function)
{
    return (uint64_t)function;
}

static uint64_t place_of_function(uint64_t address)
{
    return recorder->place_of_function(address);
}

STEP place_function placer(void)
{
    return place_of_function;
}

STEP bool is_on_signal_stack(void)
{
    stack_t stack;
    return sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}
