/* Now and then a thread records its processor time and its context switches. From these the
 * collector works out how much of a long call was spent off the CPU, and why. */
#pragma once

#include "lane.h"

/* Takes a reading if one is due, and leaves room for one call's two records. The lane must be
 * marked as being written, with all its open calls in the stream. */
void cpu_readings_keep_up(struct lane *lane);

/* The same, whether or not one is due. */
void cpu_readings_take(struct lane *lane);

/* Takes one as the thread or its process ends, unless the lane is in the middle of something. */
void cpu_readings_take_last(struct lane *lane);
