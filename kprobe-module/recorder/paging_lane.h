/* The lane through which paging events reach the collector. */
#ifndef SGXPERF_PAGING_LANE_H
#define SGXPERF_PAGING_LANE_H

#include "paging_event.h"
#include "spool/spool.h"

struct paging_lane {
    const struct spool *spool;
    uint32_t number;
    uint32_t segment_count;
    struct record *segment;
    size_t position;
};

/* False if the disk refuses. */
bool paging_lane_append(struct paging_lane *lane, const struct paging_event *event);
void paging_lane_close(struct paging_lane *lane);

#endif
