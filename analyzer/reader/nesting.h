// Works out each call's direct and indirect parent, from a stack per thread.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NONE (-1)

// The fields of Calls in trace/columns.py, in order. Those before DEPTH are stored in the trace.
enum column {
    ID,
    THREAD_ID,
    ENCLAVE_ID,
    FUNCTION_ID,
    PARENT_ID,
    START_NS,
    DURATION_NS,
    STATUS,
    DISPATCH,
    SITE_ID,
    AEX_COUNT,
    DEPTH,
    PARENT_FUNCTION_ID,
    PARENT_ENCLAVE_ID,
    PARENT_START_NS,
    PARENT_DURATION_NS,
    PARENT_STATUS,
    PARENT_DISPATCH,
    PREVIOUS_FUNCTION_ID,
    GAP_NS,
    COLUMN_COUNT
};

struct stack {
    struct frame *frames; // the first stands for the thread itself
    size_t count;
    size_t capacity;
};

// Fills in the row from DEPTH on. Returns NULL, or what is wrong with the call.
const char *nest(struct stack *stack, int64_t row[COLUMN_COUNT], int is_ocall);
