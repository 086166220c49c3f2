#include "walk.h"

#include "base/instruction.h"
#include "host_code.h"
#include "unwind_rows.h"

#define WORD_BYTES sizeof(uintptr_t)
#define DIRECT_CALL 0xe8
#define DIRECT_CALL_BYTES 5
#define INDIRECT_CALL 0xff
#define LONGEST_INDIRECT_CALL_BYTES 7
#define PLT_ENTRY_BYTES 16
#define PLT_BYTES_BEFORE_PUSH 11

static struct known_call *place_for_call(struct walk *walk, uint32_t address)
{
    return &walk->known_calls[address * 0x9e3779b1 >> (32 - KNOWN_CALL_BITS)];
}

static const struct known_call *recall_call(struct walk *walk, uintptr_t pc)
{
    if (!walk->enclave)
        return NULL;
    uintptr_t address = pc - walk->enclave->bias;
    const struct known_call *known = place_for_call(walk, (uint32_t)address);
    return known->address == address && known->table == walk->enclave->table ? known : NULL;
}

static struct frame_facts facts_at(struct walk *walk, uintptr_t pc)
{
    const struct known_call *known = recall_call(walk, pc);
    if (known)
        return (struct frame_facts){.unit = walk->enclave, .row = known->row};
    const struct code_unit *unit = walk->enclave ? walk->enclave : walk->last_unit;
    if (!unit || !code_unit_holds(unit, pc))
        unit = walk->enclave ? NULL : host_code_find(&walk->reader, pc);
    if (!unit)
        return (struct frame_facts){0};
    walk->last_unit = unit;
    enum stack_gap gap = unwind_table_poll(unit->table);
    if (gap) {
        walk->table_gap = gap == GAP_TABLE_IS_LATE ? gap : walk->table_gap;
        return (struct frame_facts){.unit = unit};
    }
    const struct unwind_row *row = unwind_row_at(unit->table, pc - unit->bias);
    return row->rule == RULE_NOT_CODE ? (struct frame_facts){0}
                                      : (struct frame_facts){.unit = unit, .row = row};
}

/* The length of "call *operand", by its ModR/M byte. Returns 0 for any other instruction. */
static size_t indirect_call_bytes(uint8_t mod_rm, uint8_t next_byte)
{
    return (mod_rm >> 3 & 7) == 2 ? 1 + operand_bytes(mod_rm, next_byte) : 0;
}

static bool follows_call(struct walk *walk, struct frame_facts facts, uintptr_t word,
                         uintptr_t *call_target)
{
    /* No call comes before a signal's return. */
    if (facts.row && facts.row->rule == RULE_SIGNAL)
        return true;
    uintptr_t code = 0;
    if (!facts.unit || !memory_read_word(&walk->reader, word - WORD_BYTES, &code))
        return false;
    uintptr_t target = word + (uintptr_t)(intptr_t)(int32_t)(code >> 32);
    if ((uint8_t)(code >> 8 * (WORD_BYTES - DIRECT_CALL_BYTES)) == DIRECT_CALL &&
        code_unit_holds(facts.unit, target)) {
        *call_target = target;
        return true;
    }
    for (size_t length = 2; length <= LONGEST_INDIRECT_CALL_BYTES; length++) {
        uintptr_t bytes = code >> 8 * (WORD_BYTES - length);
        if ((uint8_t)bytes == INDIRECT_CALL &&
            indirect_call_bytes((uint8_t)(bytes >> 8), (uint8_t)(bytes >> 16)) == length)
            return true;
    }
    return false;
}

bool walk_is_return_address(struct walk *walk, uintptr_t word, uintptr_t *call_target)
{
    const struct code_unit *enclave = walk->enclave;
    const struct known_call *known = recall_call(walk, word - 1);
    *call_target = known && known->target ? enclave->bias + known->target : 0;
    if (known)
        return true;
    struct frame_facts facts = facts_at(walk, word - 1);
    if (!follows_call(walk, facts, word, call_target))
        return false;
    if (enclave && facts.row) {
        uint32_t address = (uint32_t)(word - 1 - enclave->bias);
        *place_for_call(walk, address) =
            (struct known_call){enclave->table, facts.row, address,
                                *call_target ? (uint32_t)(*call_target - enclave->bias) : 0};
    }
    return true;
}

bool walk_is_in_function(const struct walk *walk, uint32_t frame, uintptr_t address)
{
    const struct frame_facts *facts = &walk->facts[frame];
    return facts->row && code_unit_holds(facts->unit, address) &&
           unwind_rows_share_function(
               facts->row, unwind_row_at(facts->unit->table, address - facts->unit->bias));
}

static bool find_cfa(struct walk *walk, const struct unwind_row *row, const struct position *at,
                     uintptr_t *cfa)
{
    if (row->cfa_register == REGISTER_SP)
        *cfa = at->sp;
    else if (row->cfa_register == REGISTER_BP)
        *cfa = at->bp;
    else if (row->cfa_register == REGISTER_BX)
        *cfa = at->bx;
    else if (at->all_registers && row->cfa_register < REGISTER_COUNT)
        *cfa = at->all_registers[row->cfa_register];
    else
        return false;
    *cfa += (uintptr_t)(intptr_t)row->cfa_offset;
    if (row->rule == RULE_PLT && at->pc % PLT_ENTRY_BYTES >= PLT_BYTES_BEFORE_PUSH)
        *cfa += WORD_BYTES;
    if (row->rule == RULE_LOAD) {
        if (!memory_read_word(&walk->reader, *cfa, cfa))
            return false;
        *cfa += row->cfa_addend;
    }
    return *cfa > at->sp;
}

static bool leave_signal_frame(struct walk *walk, struct position *at)
{
    uintptr_t registers = at->sp + offsetof(ucontext_t, uc_mcontext.gregs);
    struct position interrupted = {0};
    struct memory_reader *reader = &walk->reader;
    if (!memory_read_word(reader, registers + REG_RIP * WORD_BYTES, &interrupted.pc) ||
        !memory_read_word(reader, registers + REG_RSP * WORD_BYTES, &interrupted.sp) ||
        !memory_read_word(reader, registers + REG_RBP * WORD_BYTES, &interrupted.bp) ||
        !memory_read_word(reader, registers + REG_RBX * WORD_BYTES, &interrupted.bx))
        return false;
    *at = interrupted;
    return true;
}

/* Changes `at` only if it succeeds. */
static bool step_to_caller(struct walk *walk, const struct unwind_row *row, struct position *at,
                           uintptr_t *call_target)
{
    if (row->rule == RULE_SIGNAL)
        return leave_signal_frame(walk, at);
    bool has_rule = row->rule == RULE_OFFSET || row->rule == RULE_LOAD || row->rule == RULE_PLT ||
                    (row->rule == RULE_FRAME_POINTER && !at->all_registers);
    struct position caller = {0, 0, at->bp, at->bx, NULL};
    if (!has_rule || !find_cfa(walk, row, at, &caller.sp))
        return false;
    uintptr_t saved = row->marks & MARK_SAVED_AT_BP ? at->bp : caller.sp;
    struct memory_reader *reader = &walk->reader;
    if (!memory_read_word(reader, caller.sp - WORD_BYTES, &caller.pc) ||
        !walk_is_return_address(walk, caller.pc--, call_target))
        return false;
    /* A register that cannot be read matters only if a later rule needs it, and that then fails. */
    if (row->marks & MARK_BP_IS_SAVED)
        memory_read_word(reader, saved + (uintptr_t)(intptr_t)row->bp_offset, &caller.bp);
    if (row->marks & MARK_BX_IS_SAVED)
        memory_read_word(reader, saved + (uintptr_t)(intptr_t)row->bx_offset, &caller.bx);
    *at = caller;
    return true;
}

enum walk_end walk_follow_rules(struct walk *walk, struct position *position)
{
    for (uintptr_t call_target = 0;; walk->steps_left -= walk->steps_left > 0) {
        if (walk->count == MOST_STACK_FRAMES)
            return WALK_TOO_DEEP;
        struct frame_facts facts = facts_at(walk, position->pc);
        facts.call_target = call_target;
        facts.sp = position->sp;
        walk->facts[walk->count] = facts;
        walk->stack.frames[walk->count++] =
            facts.unit ? (struct stack_frame){facts.unit->table->entry,
                                              (uint32_t)(position->pc - facts.unit->bias)}
                       : (struct stack_frame){0};
        if (facts.row && facts.row->rule == RULE_OUTERMOST)
            return WALK_AT_ROOT;
        uintptr_t sp = position->sp;
        call_target = 0;
        if (!facts.row || !step_to_caller(walk, facts.row, position, &call_target))
            return WALK_STUCK;
        if (sp <= walk->last_frame && walk->last_frame < position->sp &&
            facts.row->rule != RULE_SIGNAL)
            return WALK_AT_ROOT;
    }
}
