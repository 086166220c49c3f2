/* How many bytes an ocall marshals. The enclave puts its arguments and buffers in one block, just
 * below the stack pointer with which the host entered it. The block's address therefore gives its
 * size, and nothing in it is read. */
#pragma once

#include "record/lane.h"

/* The runtime aligns its frame to 64 bytes, and a hook's is aligned to 16. */
static ALWAYS_INLINE uint32_t *plain_entry_distance(struct lane *lane,
                                                    const struct open_frame *ecall)
{
    return &lane->plain_entry_distances[ecall->address / 16 % STACK_ALIGNMENTS];
}

static ALWAYS_INLINE uint32_t entry_distance(struct lane *lane, const struct open_frame *ecall)
{
    return RARELY(ecall->entry_distance) ? ecall->entry_distance
                                         : *plain_entry_distance(lane, ecall);
}

/* Returns false unless the block lies between the hook and a known place of entry. An unknown
 * distance is so large that it fails this test too. */
static ALWAYS_INLINE bool marshalled_size_quickly(struct lane *lane, const struct open_frame *ecall,
                                                  uintptr_t hook_frame, const void *marshalled,
                                                  uint32_t *size_bytes)
{
    *size_bytes = 0;
    if (RARELY(!marshalled))
        return true;
    intptr_t size =
        (intptr_t)(ecall->address - entry_distance(lane, ecall) - (uintptr_t)marshalled);
    *size_bytes = (uint32_t)size;
    return USUALLY(size >= 0) && USUALLY((uintptr_t)marshalled > hook_frame);
}

/* For any ocall that has not begun yet. Returns SIZE_NOT_MEASURED if it cannot tell. */
uint32_t marshalled_size(uintptr_t hook_frame, const void *marshalled);
