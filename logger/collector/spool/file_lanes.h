/* Lanes with a file for each segment: marks, paging events, and all of a spool of version 1. */
#pragma once

#include "spool/lane_reader.h"

#define MOST_FILE_LANES (1 << 24)

/* Their numbers count from 1. */
struct lane_reader file_lane_reader(uint32_t number);

/* The session's count may be damaged. So it is checked against the files in the last turn, and
 * whenever it is far from `earlier_count`. */
uint32_t file_lane_count(const struct spool *spool, uint32_t earlier_count, bool is_last_turn);
