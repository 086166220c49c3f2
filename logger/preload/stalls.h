/* The logger's rare slow steps are timed, so that the analysis can take them out of the run. */
#ifndef SGXPERF_STALLS_H
#define SGXPERF_STALLS_H

#include "lane.h"

/* For a step that ends now. */
static inline struct record stall_since(uint64_t start_ns)
{
    uint64_t duration_ns = monotonic_ns() - start_ns;
    return record_of(RECORD_STALL, start_ns, duration_ns < UINT32_MAX ? duration_ns : UINT32_MAX,
                     0);
}

/* It is no event of the program's, so failing here loses none. */
static inline void stall_record_alone(uint64_t start_ns)
{
    struct record stall = stall_since(start_ns);
    struct lane *lane = lane_take(LANE_BORROWED);
    if (lane) {
        lane_write(lane, stall, NULL);
        lane_release(lane);
    }
}

#endif
