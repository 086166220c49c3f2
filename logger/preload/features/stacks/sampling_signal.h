/* The signal that takes samples, kept out of the program's sight.
 *
 * The program cannot block it, so that it never finds it with sigwait or signalfd. The action that
 * the program sets for the same number is kept apart, and gets whatever our timers did not send. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Programs count their real-time signals from either end of the range, and this is far from both.
 */
#define SAMPLING_SIGNAL 53

/* A timer's signal must carry this. */
union sigval sampling_signal_value(void);

/* While simulated enclave code runs, the word at FS:0 is the enclave's. A handler lends it back to
 * the host, since the address of any thread-local variable is found through it. */
static inline uintptr_t exchange_thread_word(uintptr_t word)
{
    __asm__ volatile("xchg %0, %%fs:0" : "+r"(word) : : "memory");
    return word;
}

/* The function runs with every signal blocked. Thread-local variables work in it. */
bool sampling_signal_start(void (*take_sample)(const ucontext_t *context));

void sampling_signal_unblock(void);

/* Works as `interpose` in struct feature. */
void *sampling_signal_interpose(const char *name, void *next);
