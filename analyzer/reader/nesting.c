#include "nesting.h"

#include <stdlib.h>

enum { MAX_DEPTH = 100000 };

struct sibling {
    int64_t function_id;
    int64_t end_ns;
};

struct frame {
    int64_t id;
    int64_t function_id;
    int64_t enclave_id;
    int64_t start_ns;
    int64_t duration_ns;
    int64_t status;
    int64_t dispatch;
    struct sibling last_child[2]; // the last ecall, the last ocall
};

static const struct frame blank = {NONE, NONE, NONE, NONE,
                                   NONE, NONE, NONE, {{NONE, NONE}, {NONE, NONE}}};

static struct frame *push(struct stack *stack)
{
    if (stack->count == stack->capacity) {
        size_t capacity = stack->capacity ? 2 * stack->capacity : 4;
        struct frame *frames = realloc(stack->frames, capacity * sizeof *frames);
        if (!frames)
            return NULL;
        stack->frames = frames;
        stack->capacity = capacity;
    }
    stack->frames[stack->count] = blank;
    return &stack->frames[stack->count++];
}

static void follow(struct sibling *previous, int64_t row[COLUMN_COUNT])
{
    row[PREVIOUS_FUNCTION_ID] = previous->function_id;
    if (previous->end_ns == NONE)
        row[GAP_NS] = NONE;
    else // Rounding in the clock's conversion can make neighbours overlap.
        row[GAP_NS] = row[START_NS] > previous->end_ns ? row[START_NS] - previous->end_ns : 0;

    previous->function_id = row[FUNCTION_ID];
    previous->end_ns = row[DURATION_NS] == NONE ? NONE : row[START_NS] + row[DURATION_NS];
}

const char *nest(struct stack *stack, int64_t row[COLUMN_COUNT], int is_ocall)
{
    static const char no_memory[] = "does not fit in memory";
    if (stack->count == 0 && !push(stack))
        return no_memory;
    while (stack->count > 1 && stack->frames[stack->count - 1].id != row[PARENT_ID])
        stack->count--;
    struct frame *parent = &stack->frames[stack->count - 1];
    if (parent->id != row[PARENT_ID])
        return "has a parent_id that is not an open call of its thread";
    if (stack->count > MAX_DEPTH)
        return "is nested more than 100,000 deep";

    row[DEPTH] = (int64_t)stack->count - 1;
    row[PARENT_FUNCTION_ID] = parent->function_id;
    row[PARENT_ENCLAVE_ID] = parent->enclave_id;
    row[PARENT_START_NS] = parent->start_ns;
    row[PARENT_DURATION_NS] = parent->duration_ns;
    row[PARENT_STATUS] = parent->status;
    row[PARENT_DISPATCH] = parent->dispatch;
    follow(&parent->last_child[is_ocall], row);

    struct frame *frame = push(stack);
    if (!frame)
        return no_memory;
    frame->id = row[ID];
    frame->function_id = row[FUNCTION_ID];
    frame->enclave_id = row[ENCLAVE_ID];
    frame->start_ns = row[START_NS];
    frame->duration_ns = row[DURATION_NS];
    frame->status = row[STATUS];
    frame->dispatch = row[DISPATCH];
    return NULL;
}
