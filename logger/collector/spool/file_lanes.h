/* Lanes with a file for each segment: marks, paging events, and all of a spool of version 1. */
#pragma once

#include "spool/lane_reader.h"

#define MOST_FILE_LANES (1 << 24)

/* Their numbers count from 1. */
struct lane_reader file_lane_reader(uint32_t number);

/* The session's count may be damaged, so the last turn checks it against the files. */
uint32_t file_lane_count(const struct spool *spool, bool is_last_turn);
