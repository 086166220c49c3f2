/* The tables `stacks` and `stack_frames`. */
#pragma once

#include "stack_format.h"
#include "store/table.h"

struct stored_stack {
    int64_t id; /* 0 if it has no frames */
    int64_t image_id;
    const char *quality;
    enum stack_side side;
    enum ocall_moment moment;
};

/* Stores the event's struct stack_payload. Returns false if that makes no sense. */
bool stack_store(const struct event *event, struct stored_stack *stored);
