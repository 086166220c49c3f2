/* What a thread needs for its stacks: a timer, a signal stack, and room to unwind. */
#pragma once

#include "base/clock.h"
#include "record/process.h"
#include "walk.h"

#define PACED_OCALLS 256

/* The thread's innermost call. Each wrapper keeps the value from before it, and puts that back. */
struct crossing {
    enum { IN_NO_CALL, IN_ECALL, IN_OCALL } kind;
    uint32_t enclave_entry;
    uintptr_t frame;           /* of its wrapper, or of the thread's start */
    struct served_ocall ocall; /* this and the next are only for an ocall */
    uint32_t taken_weight;     /* with which its stack was recorded; 0 if it was not */
};

struct sampled_thread {
    uint32_t process_entry; /* a forked child has another, and no timer */
    struct crossing crossing;
    uint64_t ns_per_tick_q32; /* 0 where the TSC is not to be used */
    uint64_t random;

    int timer; /* -1 if there is none */
    bool was_sampled;
    uint64_t period_ns;
    uint64_t last_cpu_ns;
    /* A sample that fell while the thread was writing a record, and waits to be written. */
    uint64_t owed_weight_ns;
    uint64_t owed_cpu_ns;

    struct ocall_pace {
        uint64_t last_call_ns;
        uint64_t paid_until_ns;
    } paces[PACED_OCALLS];
    uint32_t drawn_count;
    uint32_t indebted_count; /* of its ocalls, when they were last counted */
    bool is_unwinding_ocall;
    uint32_t read_enclave_entry; /* whose readable pages `ocall_walk` remembers */
    uintptr_t slot_hint;
    uint32_t crashed_enclave_entry; /* whose later ecalls only fail in consequence */

    struct walk ocall_walk;
    struct walk sample_walk;
};

extern PER_THREAD struct sampled_thread *this_sampled_thread;

/* `last_words` runs as each thread ends. Without `has_timers`, threads get none. */
bool sampled_threads_start(void (*last_words)(struct sampled_thread *thread), bool has_timers);

/* Sets the thread up, or again after a fork. Returns NULL if it cannot. */
struct sampled_thread *sampled_thread_begin(void);

static inline struct sampled_thread *sampled_thread_own(void)
{
    struct sampled_thread *thread = this_sampled_thread;
    return USUALLY(thread && thread->process_entry == process->entry) ? thread
                                                                      : sampled_thread_begin();
}

/* Only differences are of use, so this clock is never set by the real one. */
static inline uint64_t sampled_thread_now_ns(const struct sampled_thread *thread)
{
    if (RARELY(!thread->ns_per_tick_q32))
        return monotonic_ns();
    return (uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * thread->ns_per_tick_q32 >> 32);
}

/* Marsaglia's xorshift. */
static inline uint64_t sampled_thread_random(struct sampled_thread *thread)
{
    thread->random ^= thread->random << 13;
    thread->random ^= thread->random >> 7;
    return thread->random ^= thread->random << 17;
}

/* Returns the processor time that the thread has used since the last call. */
uint64_t sampled_thread_take_cpu_ns(struct sampled_thread *thread);

/* Tells the collector why samples are missing, or with GAP_NONE that stacks are taken. */
void sampled_threads_report(enum stack_gap gap);
