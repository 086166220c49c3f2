/* CLOCK_MONOTONIC at the price of reading the TSC.
 *
 * Each lane extrapolates from its own last reading of the real clock, for under a millisecond.
 * So an error in the rate cannot add up, and nobody else needs to know about ticks. */
#pragma once

#include "compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct fast_clock {
    uint64_t ns_per_tick_q32; /* 0: always ask the kernel's clock */
    uint64_t anchor_tick;
    uint64_t anchor_ns;
};

#define CLOCK_ANCHOR_LIFE_TICKS ((uint64_t)1 << 20)

uint64_t monotonic_ns(void);

/* Returns the time, from the real clock. */
uint64_t clock_set_anchor(struct fast_clock *clock);

/* Returns false if the real clock has to be read. */
static inline bool clock_read_quickly(const struct fast_clock *clock, uint64_t *now_ns)
{
    if (RARELY(clock->ns_per_tick_q32 == 0))
        return false;
    uint64_t elapsed_ticks = __builtin_ia32_rdtsc() - clock->anchor_tick;
    *now_ns = clock->anchor_ns + (elapsed_ticks * clock->ns_per_tick_q32 >> 32);
    return elapsed_ticks < CLOCK_ANCHOR_LIFE_TICKS;
}
