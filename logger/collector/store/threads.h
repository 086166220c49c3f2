/* The table `threads`. */
#pragma once

#include "store/lanes.h"

/* Makes sure that the lane's thread starts no later than `time_ns`. */
void thread_extend_back_to(struct lane *lane, uint64_t time_ns);
