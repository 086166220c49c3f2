#include "sampled_thread.h"

#include "base/kernel.h"
#include "record/lane.h"
#include "record/session.h"
#include "sampling_signal.h"

#include <pthread.h>

/* The program's own handlers may run there too. Only what they touch takes memory. */
#define SIGNAL_STACK_BYTES (64 * PAGE_BYTES)
/* One that is smaller is replaced: the kernel's frame and a deep guess would not fit. */
#define SMALLEST_SIGNAL_STACK_BYTES (4 * PAGE_BYTES)
#define SHORTEST_PERIOD_NS (2 * NS_PER_MS)
#define SHORTEST_HARDWARE_PERIOD_NS (4 * NS_PER_MS)
/* A timer that has run out by the time that it is set would sample its own setting. */
#define SOONEST_EXPIRY_NS 20000

struct thread_memory {
    char guard[PAGE_BYTES];
    char signal_stack[SIGNAL_STACK_BYTES];
    struct sampled_thread thread;
};

PER_THREAD struct sampled_thread *this_sampled_thread;
static PER_THREAD bool has_ended;

static pthread_key_t end_key;
static void (*say_last_words)(struct sampled_thread *thread);
static uint64_t tick_ns; /* 0 if threads get no timers */

uint64_t sampled_thread_take_cpu_ns(struct sampled_thread *thread)
{
    struct timespec used = {0};
    if (KERNEL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used) != 0)
        return 0;
    uint64_t earlier_ns = thread->last_cpu_ns;
    thread->last_cpu_ns = ns_of(used);
    return thread->last_cpu_ns - earlier_ns;
}

void sampled_threads_report(enum stack_gap gap)
{
    static _Atomic uint32_t reported_gaps;
    if (!(atomic_fetch_or(&reported_gaps, 1U << gap) & 1U << gap))
        lane_write_fact(record_of(RECORD_STACKS_STATE, monotonic_ns(), gap, 0), NULL, 0);
}

static void end_thread(void *context)
{
    struct thread_memory *memory = context;
    struct sampled_thread *thread = &memory->thread;
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    if (thread->process_entry == process->entry) {
        if (thread->timer >= 0)
            KERNEL(SYS_timer_delete, thread->timer);
        say_last_words(thread);
    }
    this_sampled_thread = NULL;
    has_ended = true;
    stack_t stack = {0};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    if (stack.ss_sp != memory->signal_stack ||
        KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        KERNEL(SYS_munmap, memory, sizeof *memory);
    kernel_set_signal_mask(signal_mask);
}

bool sampled_threads_start(void (*last_words)(struct sampled_thread *thread), bool has_timers)
{
    struct timespec tick = {0, SHORTEST_HARDWARE_PERIOD_NS};
    KERNEL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = has_timers ? ns_of(tick) : 0;
    say_last_words = last_words;
    return pthread_key_create(&end_key, end_thread) == 0;
}

/* Without one, the kernel would put its frame on a simulated enclave's stack, which may be small,
 * or over the arguments of an ocall. */
static bool ensure_signal_stack(struct thread_memory *memory)
{
    stack_t stack = {0};
    KERNEL(SYS_sigaltstack, NULL, &stack);
    if (stack.ss_flags & SS_DISABLE ? runtime.is_hardware
                                    : stack.ss_size >= SMALLEST_SIGNAL_STACK_BYTES)
        return true;
    stack = (stack_t){.ss_sp = memory->signal_stack, .ss_size = SIGNAL_STACK_BYTES};
    return KERNEL(SYS_sigaltstack, &stack, NULL) == 0;
}

/* The kernel looks at these timers only when it ticks. The first sample comes at a random tick of
 * the first period, so even the shortest thread has a fair chance of one. */
static bool start_timer(struct sampled_thread *thread)
{
    uint64_t shortest_ns = runtime.is_hardware ? SHORTEST_HARDWARE_PERIOD_NS : SHORTEST_PERIOD_NS;
    uint64_t ticks = (shortest_ns + tick_ns - 1) / tick_ns;
    thread->period_ns = ticks * tick_ns;
    uint64_t first_ns = SOONEST_EXPIRY_NS + sampled_thread_random(thread) % ticks * tick_ns;
    uint64_t interval_ns = ticks == 1 ? SOONEST_EXPIRY_NS * 10 : thread->period_ns;
    struct sigevent event = {.sigev_value = sampling_signal_value(),
                             .sigev_signo = SAMPLING_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)KERNEL(SYS_gettid)};
    struct itimerspec times = {{0, (long)interval_ns}, {0, (long)first_ns}};
    sampling_signal_unblock();
    return KERNEL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) == 0 &&
           KERNEL(SYS_timer_settime, thread->timer, 0, &times, NULL) == 0;
}

static struct thread_memory *own_memory(void)
{
    struct thread_memory *memory = pthread_getspecific(end_key);
    if (!memory && (memory = kernel_allocate(sizeof *memory))) {
        KERNEL(SYS_mprotect, memory->guard, sizeof memory->guard, PROT_NONE);
        pthread_setspecific(end_key, memory);
    }
    return memory;
}

struct sampled_thread *sampled_thread_begin(void)
{
    if (has_ended || !process_is_announced())
        return NULL;
    struct thread_memory *memory = own_memory();
    if (!memory) {
        sampled_threads_report(GAP_NO_TIMER);
        return NULL;
    }
    struct sampled_thread *thread = &memory->thread;
    thread->process_entry = process->entry;
    thread->ns_per_tick_q32 = session->ns_per_tick_q32;
    thread->random = hash_bytes(&(uint64_t){monotonic_ns()}, sizeof(uint64_t)) | 1;
    thread->timer = -1;
    thread->was_sampled = false;
    thread->owed_weight_ns = thread->owed_cpu_ns = 0;
    sampled_thread_take_cpu_ns(thread);
    this_sampled_thread = thread;
    if (tick_ns && !(ensure_signal_stack(memory) && start_timer(thread)))
        sampled_threads_report(GAP_NO_TIMER);
    return thread;
}
