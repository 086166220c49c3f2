/* A stretch is the time between two of a thread's starts and returns. It belongs to the innermost
 * open call. */
#pragma once

#include "store/lanes.h"

/* Losing the CPU and getting it back takes longer than this. */
#define SHORTEST_SWITCH_NS 4000

void stretch_note(struct lane *lane, uint64_t start_ns, uint64_t duration_ns);

/* Call it before the lane's open calls change. */
static inline void stretch_end(struct lane *lane, uint64_t time_ns)
{
    uint64_t start_ns = lane->stretches.start_ns;
    lane->stretches.start_ns = time_ns;
    if (time_ns >= start_ns + SHORTEST_SWITCH_NS)
        stretch_note(lane, start_ns, time_ns - start_ns);
}
