/* Decodes the x86-64 instructions that compilers emit for ordinary C, and no others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LONGEST_INSTRUCTION_BYTES 15

enum flow {
    FLOW_UNKNOWN, /* nothing else is set */
    FLOW_ONWARD,
    FLOW_JUMP,
    FLOW_CONDITIONAL,
    FLOW_ELSEWHERE, /* a call, a return, a trap, or a jump through a pointer */
};

struct instruction {
    enum flow flow;
    uint8_t size_bytes;
    uint8_t condition;       /* of a conditional jump: the low four bits of its opcode */
    uint8_t distance_offset; /* where a RIP-relative operand's 32 bits begin; 0 without one */
    uintptr_t target;        /* of that operand, or of a direct jump */
};

/* Reads no byte at `end` or beyond. */
struct instruction instruction_at(const unsigned char *start, const unsigned char *end);

/* The ModR/M byte, with the index byte and the displacement that it calls for. */
static inline unsigned operand_bytes(uint8_t mod_rm, uint8_t next_byte)
{
    unsigned mode = mod_rm >> 6, base = mod_rm & 7;
    if (mode == 3)
        return 1;
    bool has_index = base == 4;
    bool has_no_base = mode == 0 && (has_index ? next_byte & 7U : base) == 5;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}
