/* The table `ocall_stacks`. */
#pragma once

#include "store/lanes.h"

/* Call it when a call starts while the lane has a `waiting_stack`. */
void ocall_stack_attach_waiting(struct lane *lane, struct started_call call);
