/* The table `threads`. */
#ifndef SGXPERF_THREADS_H
#define SGXPERF_THREADS_H

#include "store/lanes.h"

/* Makes sure that the lane's thread starts no later than `time_ns`. */
void thread_extend_back_to(struct lane *lane, uint64_t time_ns);

#endif
