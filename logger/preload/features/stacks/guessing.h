/* Gets past code that has no unwind rules, or wrong ones, by searching the stack for a return
 * address from which the rules lead to the root. */
#pragma once

#include "walk.h"

/* The walk is stuck at its last frame, which is at `position`. If this is stuck too, the walk's
 * frames are as they were. */
enum walk_end guess_callers(struct walk *walk, const struct position *position);
