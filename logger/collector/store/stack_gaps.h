/* The table `stack_gaps`, and the measurement 'stacks'. */
#pragma once

#include "stack_format.h"

/* `image_id` is 0 for the host. GAP_NONE adds nothing. */
void stack_gap_note(int64_t image_id, enum stack_gap gap);
void stack_gap_note_stripped(int64_t image_id);
