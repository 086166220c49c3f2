/* Finds the lane on which a call belongs, when its thread has calls open.
 *
 * The call may lie inside one of them; they may have been left by longjmp or an exception; or they
 * may wait on the stacks of other fibres. Addresses alone do not tell a large frame from a
 * neighbouring stack, so the stack is unwound, and what that shows is remembered. */
#pragma once

#include "lane.h"

struct new_call {
    uintptr_t frame; /* where the hook's return address lies */
    uint32_t enclave_entry;
    uint32_t subject;
};

/* `current` is the thread's lane. Returns the one of the thread's lanes whose innermost living call
 * holds the new one, or NULL if none does. In each of them it sets `living_depth` to the number of
 * open calls that may yet return. */
struct lane *call_find_parent(struct lane *current, struct new_call call);
