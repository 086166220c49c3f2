#include "instruction.h"

#include <string.h>

/* What follows each opcode, in rows of 16:
 *   .  not known    -  nothing     x  nothing, and it does not go on to the next instruction
 *   m  an operand   b  one byte    z  four bytes (two after 0x66)    B, Z  an operand, then those
 *   v  as z, or eight bytes        j, J  a distance of one byte or four     c  that of a call
 *   t, f  an operand, whose register field tells the rest */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.."
                                     "mmmmbz..mmmmbz.."
                                     "mmmmbz..mmmmbz.."
                                     "mmmmbz..mmmmbz.."
                                     "................"
                                     "----------------"
                                     "...m....zZbB...."
                                     "jjjjjjjjjjjjjjjj"
                                     "BZ.Bmmmmmmmm.m.."
                                     "----------......"
                                     "....----bz------"
                                     "bbbbbbbbvvvvvvvv"
                                     "BB.x..BZ.-..x..."
                                     "mmmm............"
                                     "........cJ.j...."
                                     "......tt......ff";
static const char two_byte_forms[] = "...........x...."
                                     "mmmmmmmm......mm"
                                     "........mmmmmmmm"
                                     "................"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.......mm"
                                     "JJJJJJJJJJJJJJJJ"
                                     "mmmmmmmmmmmmmmmm"
                                     "...m...........m"
                                     "mm....mm..B.mmmm"
                                     "mm....B.--------"
                                     "....m.m........."
                                     "...............m"
                                     "................";

static int32_t distance_at(const unsigned char *bytes, size_t size_bytes)
{
    int32_t distance = 0;
    memcpy(&distance, bytes, sizeof distance);
    return size_bytes == 1 ? (int8_t)distance : distance;
}

struct instruction instruction_at(const unsigned char *start, const unsigned char *end)
{
    /* With zeros after the code, one test of the size at the end is enough. */
    unsigned char code[2 * LONGEST_INSTRUCTION_BYTES + 2] = {0};
    size_t held_bytes =
        end - start < LONGEST_INSTRUCTION_BYTES ? (size_t)(end - start) : LONGEST_INSTRUCTION_BYTES;
    memcpy(code, start, held_bytes);

    size_t size = 0, word_bytes = 4;
    for (; code[size] && strchr("\x2e\x3e\x64\x65\x66\xf0\xf2\xf3", code[size]); size++)
        word_bytes = code[size] == 0x66 ? 2 : word_bytes;
    bool is_wide = (code[size] & 0xf8) == 0x48;
    word_bytes = is_wide ? 4 : word_bytes;
    size += (code[size] & 0xf0) == 0x40;
    const char *forms = code[size] == 0x0f ? two_byte_forms : one_byte_forms;
    size += forms == two_byte_forms;
    unsigned opcode = code[size++], field = code[size] >> 3 & 7;
    char form = forms[opcode];
    if (form == 't') /* only `test` has a constant */
        form = (char)(field > 1 ? 'm' : opcode & 1 ? 'Z' : 'B');
    bool is_transaction = forms == one_byte_forms && (opcode & 0xfe) == 0xc6 && field;
    if (form == '.' || is_transaction || (word_bytes == 2 && strchr("Jc", form)))
        return (struct instruction){0};

    struct instruction found = {.flow = FLOW_ONWARD, .condition = opcode & 15};
    if (strchr("mBZf", form)) {
        found.distance_offset = (code[size] & 0xc7) == 5 ? (uint8_t)(size + 1) : 0;
        size += operand_bytes(code[size], code[size + 1]);
    }
    size_t constant_bytes = strchr("bBj", form)      ? 1
                            : form == 'v' && is_wide ? 8
                            : strchr("zZvJc", form)  ? word_bytes
                                                     : 0;
    size += constant_bytes;
    if (size > held_bytes)
        return (struct instruction){0};
    found.size_bytes = (uint8_t)size;
    uintptr_t next = (uintptr_t)start + size;
    if (found.distance_offset)
        found.target = next + (uintptr_t)distance_at(code + found.distance_offset, 4);
    if (form == 'j' || form == 'J') {
        found.flow = opcode == 0xe9 || opcode == 0xeb ? FLOW_JUMP : FLOW_CONDITIONAL;
        found.target = next + (uintptr_t)distance_at(code + size - constant_bytes, constant_bytes);
    } else if (form == 'x' || form == 'c' || (form == 'f' && field > 1 && field != 6)) {
        found.flow = FLOW_ELSEWHERE;
    }
    return found;
}
