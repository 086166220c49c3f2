/* The tables by which the logger unwinds stacks.
 *
 * The logger asks for one with RECORD_UNWIND_REQUEST. The collector makes it from the file's call
 * frame information, puts it in the spool's file `images`, and enters its offset among the known
 * contents. The logger trusts nothing in it to be in bounds. */
#ifndef SGXPERF_UNWIND_FORMAT_H
#define SGXPERF_UNWIND_FORMAT_H

#include "spool_format.h"

/* DWARF's numbers. */
enum { REGISTER_BX = 3, REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_COUNT = 16 };

/* How to find the caller. The CFA is its stack pointer, and the return address lies just below. */
enum unwind_rule {
    RULE_NOT_CODE,
    RULE_UNKNOWN,       /* hand-written assembly, mostly */
    RULE_OFFSET,        /* the CFA is the register plus the offset */
    RULE_LOAD,          /* it is the word at that address, plus the addend */
    RULE_FRAME_POINTER, /* as RULE_OFFSET, but told from the prologue: it holds only at calls */
    RULE_PLT,           /* as RULE_OFFSET, and a word more late in each entry */
    RULE_SIGNAL,        /* the kernel's context lies at the stack pointer */
    RULE_OUTERMOST,     /* a thread's start, or an enclave's entry */
};

enum unwind_mark {
    MARK_FUNCTION_START = 1,
    MARK_BRIDGE = 2,       /* the runtime enters the enclave's own code through this function */
    MARK_CROSSING = 4,     /* the runtime leaves or re-enters the enclave in this function */
    MARK_SAVED_AT_BP = 8,  /* `bp_offset` and `bx_offset` count from RBP, and not from the CFA */
    MARK_BP_IS_SAVED = 16, /* else the register still holds the caller's value */
    MARK_BX_IS_SAVED = 32,
};

/* A row holds from its address, in the file's own terms, until the next row's. */
struct unwind_row {
    uint32_t address;
    int32_t cfa_offset;
    int16_t bp_offset;
    int16_t bx_offset;
    uint8_t rule;
    uint8_t cfa_register;
    uint8_t cfa_addend;
    uint8_t marks;
};

/* The rows follow it, sorted by address. It begins a page. */
struct unwind_header {
    uint64_t row_count;
    uint32_t has_bridges;
    uint32_t has_runtime_names; /* so MARK_CROSSING is set, and every MARK_BRIDGE */
};

/* This stands in place of a table's offset if it could not be made. Any other is stored plus 2. */
#define NO_UNWIND_TABLE 1
#define UNWIND_OFFSET_BIAS 2

static inline uint64_t unwind_table_key(uint32_t entry)
{
    return hash_bytes(&entry, sizeof entry) ^ hash_bytes("unwind", sizeof "unwind");
}

#endif
