#include "clock.h"

#include "kernel.h"

/* A reading that took longer was interrupted, and cannot be tied to a tick. */
#define UNDISTURBED_READING_TICKS 600

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_set_anchor(struct fast_clock *clock)
{
    if (!clock->ns_per_tick_q32)
        return monotonic_ns();
    uint64_t before_tick = __builtin_ia32_rdtsc();
    uint64_t now_ns = monotonic_ns();
    uint64_t reading_ticks = __builtin_ia32_rdtsc() - before_tick;
    if (reading_ticks < UNDISTURBED_READING_TICKS) {
        clock->anchor_tick = before_tick + reading_ticks / 2;
        clock->anchor_ns = now_ns;
    }
    return now_ns;
}
