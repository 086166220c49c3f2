#include "clock.h"

#include "kernel.h"

/* A reading that took longer was interrupted, and cannot be tied to a tick. */
#define UNDISTURBED_READING_TICKS 600
/* Reading the real clock costs a microsecond once its code has left the caches. */
#define SHORTEST_LIFE_TICKS ((uint64_t)1 << 20)
#define LONGEST_LIFE_TICKS ((uint64_t)1 << 24)
#define LARGEST_AGREEING_ERROR_NS 100
#define SHORTEST_BASE_TICKS ((uint64_t)1 << 23)
#define LONGEST_BASE_TICKS ((uint64_t)1 << 29)
/* NTP changes the rate by less than one part in this many. More is a suspend or a migration. */
#define RATE_TOLERANCE 1000

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ns_of(now);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void refine_rate(struct fast_clock *clock, uint64_t tick, uint64_t now_ns)
{
    uint64_t ticks = tick - clock->base_tick, elapsed_ns = now_ns - clock->base_ns;
    if (ticks >= SHORTEST_BASE_TICKS && elapsed_ns <= UINT32_MAX) {
        uint64_t rate = (elapsed_ns << 32) / ticks;
        if (distance(rate, clock->ns_per_tick_q32) < rate / RATE_TOLERANCE)
            clock->ns_per_tick_q32 = rate;
    }
    if (ticks >= LONGEST_BASE_TICKS) {
        clock->base_tick = clock->anchor_tick;
        clock->base_ns = clock->anchor_ns;
    }
}

/* An anchor lives twice as long as the span over which the last one has just proved right. */
static uint64_t next_life_ticks(const struct fast_clock *clock, uint64_t tick, uint64_t now_ns)
{
    uint64_t ticks = tick - clock->anchor_tick;
    if (ticks > LONGEST_BASE_TICKS ||
        distance(now_ns, clock->anchor_ns + (ticks * clock->ns_per_tick_q32 >> 32)) >
            LARGEST_AGREEING_ERROR_NS)
        return SHORTEST_LIFE_TICKS;
    return 2 * ticks < LONGEST_LIFE_TICKS ? 2 * ticks : LONGEST_LIFE_TICKS;
}

uint64_t clock_set_anchor(struct fast_clock *clock)
{
    uint64_t now_ns = monotonic_ns();
    if (!clock->ns_per_tick_q32)
        return now_ns;
    /* That reading has warmed the caches for this one. */
    uint64_t before_tick = __builtin_ia32_rdtsc();
    now_ns = monotonic_ns();
    uint64_t reading_ticks = __builtin_ia32_rdtsc() - before_tick;
    if (reading_ticks < UNDISTURBED_READING_TICKS) {
        uint64_t tick = before_tick + reading_ticks / 2;
        clock->life_ticks = next_life_ticks(clock, tick, now_ns);
        refine_rate(clock, tick, now_ns);
        clock->anchor_tick = tick;
        clock->anchor_ns = now_ns;
        clock->usual_ticks = 0;
    }
    return now_ns;
}

void clock_set_deadline(struct fast_clock *clock, uint64_t deadline_ns)
{
    uint64_t life_ns = clock->life_ticks * clock->ns_per_tick_q32 >> 32;
    if (deadline_ns <= clock->anchor_ns)
        clock->usual_ticks = 0;
    else if (deadline_ns - clock->anchor_ns >= life_ns)
        clock->usual_ticks = clock->life_ticks;
    else
        clock->usual_ticks = ((deadline_ns - clock->anchor_ns) << 32) / clock->ns_per_tick_q32;
}
