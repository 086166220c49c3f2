/* CLOCK_MONOTONIC at the price of reading the TSC.
 *
 * Each lane extrapolates from its own last reading of the real clock, for a few milliseconds at
 * most. So an error in the rate cannot add up, and nobody else needs to know about ticks. */
#pragma once

#include "compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct fast_clock {
    uint64_t ns_per_tick_q32; /* 0: always ask the kernel's clock */
    uint64_t anchor_tick;
    uint64_t anchor_ns;
    uint64_t usual_ticks; /* the same as the next, or fewer to meet a deadline */
    uint64_t life_ticks;  /* of the anchor; it grows while the clocks agree */
    /* An older anchor, from which the rate is measured. */
    uint64_t base_tick;
    uint64_t base_ns;
};

uint64_t monotonic_ns(void);

/* Returns the time, from the real clock. */
uint64_t clock_set_anchor(struct fast_clock *clock);

/* Makes `clock_read_quickly` fail from about this time on. A new anchor makes it fail at once. */
void clock_set_deadline(struct fast_clock *clock, uint64_t deadline_ns);

/* Call it only if the TSC is in use. Returns the anchor's age in ticks. */
static inline uint64_t clock_extrapolate(const struct fast_clock *clock, uint64_t *now_ns)
{
    uint64_t elapsed_ticks = __builtin_ia32_rdtsc() - clock->anchor_tick;
    *now_ns = clock->anchor_ns + (elapsed_ticks * clock->ns_per_tick_q32 >> 32);
    return elapsed_ticks;
}

/* Returns false if the real clock has to be read, or the deadline has passed. */
static inline bool clock_read_quickly(const struct fast_clock *clock, uint64_t *now_ns)
{
    return clock_extrapolate(clock, now_ns) < clock->usual_ticks;
}
