#include "symbols/unwind_rows.h"

#include "base/memory.h"
#include "symbols/code_ranges.h"

#include <dwarf.h>
#include <string.h>

#define WORD_BYTES 8
#define MOST_REGISTER_OPERATIONS 3
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_AND_SET_RBP "\x55\x48\x89\xe5"
#define INSTRUCTIONS_BYTES 4 /* of each of those two */

static void append(struct unwind_rows *rows, uint64_t address, struct unwind_row row)
{
    struct unwind_row *last = rows->count ? &rows->items[rows->count - 1] : NULL;
    if (last && last->address > address)
        return;
    if (last && last->address == address) {
        rows->count--;
    } else if (last && !(row.marks & MARK_FUNCTION_START)) {
        struct unwind_row same = *last;
        same.address = 0;
        same.marks &= (uint8_t)~MARK_FUNCTION_START;
        if (memcmp(&same, &row, sizeof row) == 0)
            return;
    }
    row.address = (uint32_t)address;
    rows->items = grown(rows->items, rows->count, sizeof row);
    rows->items[rows->count++] = row;
}

/* Reads "register + offset". */
static bool read_base(const Dwarf_Op *operation, uint64_t *base, int64_t *offset)
{
    bool is_long_form = operation->atom == DW_OP_bregx;
    *base = is_long_form ? operation->number : (uint64_t)(operation->atom - DW_OP_breg0);
    *offset = (int64_t)(is_long_form ? operation->number2 : operation->number);
    return *base < REGISTER_COUNT && *offset == (int32_t)*offset;
}

/* These are all the forms that compilers, linkers and OpenSSL's assembly write. */
static enum unwind_rule read_cfa(Dwarf_Frame *frame, struct unwind_row *row)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t base = 0;
    int64_t offset = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || !count ||
        !read_base(operations, &base, &offset))
        return RULE_UNKNOWN;
    row->cfa_register = (uint8_t)base;
    row->cfa_offset = (int32_t)offset;
    if (count == 1)
        return RULE_OFFSET;
    if (operations[1].atom == DW_OP_breg16)
        return RULE_PLT;
    bool has_addend =
        count == 3 && operations[2].atom == DW_OP_plus_uconst && operations[2].number <= UINT8_MAX;
    row->cfa_addend = has_addend ? (uint8_t)operations[2].number : 0;
    return operations[1].atom == DW_OP_deref && (count == 2 || has_addend) ? RULE_LOAD
                                                                           : RULE_UNKNOWN;
}

enum saved_place { SAVED_NOWHERE, SAVED_AT_CFA, SAVED_AT_BP, SAVED_OTHERWISE };

static enum saved_place find_saved(Dwarf_Frame *frame, int number, int16_t *offset)
{
    Dwarf_Op room[MOST_REGISTER_OPERATIONS], *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return SAVED_OTHERWISE;
    if (!count)
        return SAVED_NOWHERE;
    const Dwarf_Op *last = &operations[count - 1];
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (int64_t)last->number != (int16_t)last->number)
        return SAVED_OTHERWISE;
    *offset = (int16_t)last->number;
    return last->atom == DW_OP_plus_uconst ? SAVED_AT_CFA
           : last->atom == DW_OP_breg6     ? SAVED_AT_BP
                                           : SAVED_OTHERWISE;
}

static struct unwind_row row_of(Dwarf_Frame *frame, Dwarf_Addr *end)
{
    bool is_signal = false;
    int16_t return_offset = 0;
    int return_register = dwarf_frame_info(frame, NULL, end, &is_signal);
    if (is_signal)
        return (struct unwind_row){.rule = RULE_SIGNAL};
    enum saved_place place = find_saved(frame, return_register, &return_offset);
    if (place == SAVED_NOWHERE)
        return (struct unwind_row){.rule = RULE_OUTERMOST};
    struct unwind_row row = {0};
    row.rule = (uint8_t)read_cfa(frame, &row);
    if (place != SAVED_AT_CFA || return_offset != -WORD_BYTES || row.rule == RULE_UNKNOWN)
        return (struct unwind_row){.rule = RULE_UNKNOWN};
    enum saved_place bp_place = find_saved(frame, REGISTER_BP, &row.bp_offset);
    enum saved_place base = bp_place == SAVED_AT_BP ? SAVED_AT_BP : SAVED_AT_CFA;
    row.marks = (base == SAVED_AT_BP ? MARK_SAVED_AT_BP : 0) |
                (bp_place == base ? MARK_BP_IS_SAVED : 0) |
                (find_saved(frame, REGISTER_BX, &row.bx_offset) == base ? MARK_BX_IS_SAVED : 0);
    return row;
}

static struct unwind_row row_by_prologue(const struct symbols *symbols, uint64_t start)
{
    const unsigned char *code = symbols_bytes_at(symbols, start, 2 * (uint64_t)INSTRUCTIONS_BYTES);
    if (code && memcmp(code, ENDBR64, INSTRUCTIONS_BYTES) == 0)
        code += INSTRUCTIONS_BYTES;
    if (!code || memcmp(code, PUSH_AND_SET_RBP, INSTRUCTIONS_BYTES) != 0)
        return (struct unwind_row){.rule = RULE_UNKNOWN};
    return (struct unwind_row){.rule = RULE_FRAME_POINTER,
                               .cfa_register = REGISTER_BP,
                               .cfa_offset = 2 * WORD_BYTES,
                               .bp_offset = -2 * WORD_BYTES,
                               .marks = MARK_BP_IS_SAVED};
}

static void add_function(struct unwind_rows *rows, const struct symbols *symbols, Dwarf_CFI *cfi,
                         struct code_range range)
{
    for (uint64_t address = range.start; address < range.end;) {
        Dwarf_Addr end = range.end;
        SCOPED Dwarf_Frame *frame = NULL;
        struct unwind_row row = {.rule = RULE_UNKNOWN};
        if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0)
            row = row_of(frame, &end);
        else if (address == range.start)
            row = row_by_prologue(symbols, address);
        row.marks |= address == range.start && !range.is_continuation ? MARK_FUNCTION_START : 0;
        append(rows, address, row);
        address = end > address ? end : range.end;
    }
}

struct unwind_rows unwind_rows_make(struct symbols *symbols, bool reads_debug_frame)
{
    /* What lies between the known functions is taken for one without rules. */
    const struct unwind_row gap = {.rule = RULE_UNKNOWN, .marks = MARK_FUNCTION_START};
    Dwarf_Addr bias = 0;
    Dwarf_CFI *eh_frame = dwfl_module_eh_cfi(symbols->module, &bias);
    Dwarf_CFI *debug_frame =
        reads_debug_frame ? dwfl_module_dwarf_cfi(symbols->module, &bias) : NULL;
    struct unwind_rows rows = {0};
    size_t count = 0, next = 0;
    const struct code_range *ranges = code_ranges_of(symbols, &count);
    struct code_range code;
    for (Elf_Scn *section = NULL; (section = code_section_after(symbols, section, &code));) {
        append(&rows, code.start, gap);
        for (; next < count && ranges[next].start < code.end; next++) {
            struct code_range range = ranges[next];
            add_function(&rows, symbols, range.is_described ? eh_frame : debug_frame, range);
            append(&rows, range.end, gap);
        }
        append(&rows, code.end, (struct unwind_row){.rule = RULE_NOT_CODE});
    }
    return rows;
}

/* Returns the function's first row, and sets `end` past its last. Both are equal if it has none. */
static struct unwind_row *rows_around(const struct unwind_rows *rows, struct symbols *symbols,
                                      uint64_t address, struct unwind_row **end)
{
    const struct code_range *range = code_range_around(symbols, address);
    size_t low = 0;
    for (size_t high = range ? rows->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rows->items[middle].address < range->start)
            low = middle + 1;
        else
            high = middle;
    }
    size_t past = low;
    while (range && past < rows->count && rows->items[past].address < range->end)
        past++;
    *end = past > low ? rows->items + past : NULL;
    return past > low ? rows->items + low : NULL;
}

bool unwind_rows_mark(struct unwind_rows *rows, struct symbols *symbols, uint64_t address,
                      enum unwind_mark mark)
{
    struct unwind_row *end = NULL;
    for (struct unwind_row *row = rows_around(rows, symbols, address, &end); row != end; row++)
        row->marks |= mark;
    return end;
}

void unwind_rows_make_outermost(struct unwind_rows *rows, struct symbols *symbols, uint64_t address)
{
    struct unwind_row *end = NULL;
    for (struct unwind_row *row = rows_around(rows, symbols, address, &end); row != end; row++)
        row->rule = RULE_OUTERMOST;
}
