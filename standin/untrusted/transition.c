#include "transition.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEFAULT_ROUND_TRIP_NS = 4000, MAX_ROUND_TRIP_NS = 1000000000 };

static uint64_t wait_ns;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The fastest of several batches, in case one is interrupted. */
static uint64_t clock_reading_ns(void)
{
    enum { BATCHES = 8, READINGS = 32 };
    uint64_t fastest_ns = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start_ns = now_ns();
        uint64_t elapsed_ns = 0;
        for (int reading = 0; reading < READINGS; reading++)
            elapsed_ns = now_ns() - start_ns;
        if (elapsed_ns < fastest_ns)
            fastest_ns = elapsed_ns;
    }
    return fastest_ns / READINGS;
}

static uint64_t configured_round_trip_ns(void)
{
    const char *text = getenv("SGXPERF_STANDIN_TRANSITION_NS");
    if (!text || !*text)
        return DEFAULT_ROUND_TRIP_NS;
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (!*end && value >= 0 && value <= MAX_ROUND_TRIP_NS)
        return (uint64_t)value;
    fprintf(stderr,
            "sgx stand-in: SGXPERF_STANDIN_TRANSITION_NS must be a whole number from 0 to %d; "
            "using %d\n",
            MAX_ROUND_TRIP_NS, DEFAULT_ROUND_TRIP_NS);
    return DEFAULT_ROUND_TRIP_NS;
}

__attribute__((constructor)) static void configure(void)
{
    /* The first and last readings stick out by one between them; the last overshoots by a half. */
    uint64_t overhead_ns = clock_reading_ns() * 3 / 2;
    uint64_t crossing_ns = configured_round_trip_ns() / 2;
    wait_ns = crossing_ns > overhead_ns ? crossing_ns - overhead_ns : 0;
}

uint64_t crossing_begin(void)
{
    return wait_ns ? now_ns() + wait_ns : 0;
}

void crossing_finish(uint64_t deadline_ns)
{
    while (deadline_ns && now_ns() < deadline_ns) {
    }
}
