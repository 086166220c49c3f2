/* Follows a stack by the rules of the unwind tables. Safe in a signal handler. */
#pragma once

#include "code_unit.h"
#include "record/enclave_registers.h"

/* One frame's registers. Only these survive a call. */
struct position {
    uintptr_t pc; /* within the instruction: for a caller, its return address less 1 */
    uintptr_t sp;
    uintptr_t bp;
    uintptr_t bx;
    const uintptr_t *all_registers; /* NULL unless the frame was interrupted */
};

/* What is known of a frame beside its place. */
struct frame_facts {
    const struct code_unit *unit; /* NULL if its code is in no file */
    const struct unwind_row *row; /* NULL if there is no table */
    uintptr_t call_target;        /* of the call that it made; 0 unless that was a direct one */
    uintptr_t sp;
};

#define KNOWN_CALL_BITS 10

/* A call in an enclave that was confirmed before. Looking it up again would miss every cache. */
struct known_call {
    const struct unwind_table *table;
    const struct unwind_row *row;
    uint32_t address; /* these two are in the image's own terms */
    uint32_t target;  /* 0 for an indirect call */
};

struct walk {
    struct memory_reader reader;
    const struct code_unit *enclave; /* NULL on the host */
    uintptr_t last_frame;            /* on the host, the walk ends at the frame that holds this */
    const struct code_unit *last_unit;
    uint32_t steps_left;
    bool has_guessed;
    enum stack_gap table_gap; /* of a table that was needed */
    uint32_t count;
    struct frame_facts facts[MOST_STACK_FRAMES];
    struct stack_payload stack;
    struct known_call known_calls[1 << KNOWN_CALL_BITS];
};

enum walk_end { WALK_AT_ROOT, WALK_TOO_DEEP, WALK_STUCK };

/* Adds the frame at `position`, and its callers. If it is stuck, `position` is the last one's. */
enum walk_end walk_follow_rules(struct walk *walk, struct position *position);

/* Says whether the word is an address of code that follows a call. */
bool walk_is_return_address(struct walk *walk, uintptr_t word, uintptr_t *call_target);

/* Says whether the address lies in the frame's function. In a stripped file, all the code between
 * two functions with rules counts as one. */
bool walk_is_in_function(const struct walk *walk, uint32_t frame, uintptr_t address);
