/* The formats are in the Linux Standard Base, "Exception Frames", and in DWARF 4, section 6.4. */
#include "frame_rules.h"

#include <string.h>

/* Linkers write version 1, a 32-bit count, and pairs of 32-bit offsets from the index. */
#define USUAL_INDEX_START "\x01\x1b\x03\x3b"
#define INDEX_COUNT_OFFSET 8
#define RELATIVE_32_BITS 0x1b
#define MOST_REMEMBERED_STATES 8

enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_RETURN_ADDRESS = 16 };
enum { OPERATION_DEREF = 0x06, OPERATION_FROM_BP = 0x76 };

enum instruction {
    NOP,
    ADVANCE_1 = 2,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_CFA,
    DEFINE_CFA_REGISTER,
    DEFINE_CFA_OFFSET,
    DEFINE_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    ARGUMENTS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

struct machine {
    const unsigned char *next;
    uintptr_t location;
    int64_t data_factor;
    struct frame_rules rules;
    struct frame_rules initial;
    struct frame_rules remembered[MOST_REMEMBERED_STATES];
    int remembered_count;
};

static uint32_t take_fixed(const unsigned char **next, size_t size_bytes)
{
    uint32_t number = 0;
    memcpy(&number, *next, size_bytes);
    *next += size_bytes;
    return number;
}

static int64_t take_leb128(const unsigned char **next, bool is_signed)
{
    uint64_t number = 0;
    unsigned shift = 0, byte = 0x80;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = *(*next)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return (int64_t)(is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift
                                                            : number);
}

static int64_t take_number(struct machine *machine)
{
    return take_leb128(&machine->next, false);
}

static void set_rule(struct machine *machine, int64_t number, struct frame_rule rule)
{
    if (number == REGISTER_BP)
        machine->rules.bp = rule;
    else if (number == REGISTER_RETURN_ADDRESS)
        machine->rules.return_address = rule;
}

static void take_offset(struct machine *machine, int64_t number, bool is_signed)
{
    int64_t offset = take_leb128(&machine->next, is_signed) * machine->data_factor;
    set_rule(machine, number, (struct frame_rule){BASE_CFA, offset});
}

static void restore(struct machine *machine, int64_t number)
{
    const struct frame_rules *initial = &machine->initial;
    set_rule(machine, number, number == REGISTER_BP ? initial->bp : initial->return_address);
}

static void take_cfa_register(struct machine *machine)
{
    int64_t number = take_number(machine);
    machine->rules.cfa.base = number == REGISTER_SP   ? BASE_SP
                              : number == REGISTER_BP ? BASE_BP
                                                      : BASE_UNKNOWN;
    machine->rules.is_cfa_stored = false;
}

/* A function that realigns its stack keeps things at an offset from its frame pointer. */
static struct frame_rule take_expression(struct machine *machine, bool must_dereference)
{
    int64_t size_bytes = take_number(machine);
    const unsigned char *operation = machine->next;
    machine->next += size_bytes;
    if (!size_bytes || *operation++ != OPERATION_FROM_BP)
        return (struct frame_rule){BASE_UNKNOWN, 0};
    int64_t offset = take_leb128(&operation, true);
    bool is_known = operation + must_dereference == machine->next &&
                    (!must_dereference || *operation == OPERATION_DEREF);
    return (struct frame_rule){is_known ? BASE_BP : BASE_UNKNOWN, offset};
}

static void run_for_register(struct machine *machine, enum instruction instruction)
{
    int64_t number = take_number(machine);
    if (instruction == OFFSET_EXTENDED || instruction == OFFSET_EXTENDED_SIGNED) {
        take_offset(machine, number, instruction == OFFSET_EXTENDED_SIGNED);
    } else if (instruction == RESTORE_EXTENDED) {
        restore(machine, number);
    } else if (instruction == EXPRESSION) {
        set_rule(machine, number, take_expression(machine, false));
    } else if (instruction == IN_REGISTER) {
        take_number(machine);
        set_rule(machine, number, (struct frame_rule){BASE_UNKNOWN, 0});
    } else {
        enum rule_base base = instruction == UNDEFINED ? BASE_UNDEFINED : BASE_UNCHANGED;
        set_rule(machine, number, (struct frame_rule){base, 0});
    }
}

/* Returns false if the instruction is not known. */
static bool run_instruction(struct machine *machine)
{
    unsigned byte = *machine->next++, operand = byte % ADVANCE;
    enum instruction instruction = (enum instruction)(byte < ADVANCE ? byte : byte - operand);
    switch (instruction) {
    case NOP:
        return true;
    case ADVANCE:
        machine->location += operand;
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location += take_fixed(&machine->next, (size_t)1 << (instruction - ADVANCE_1));
        return true;
    case OFFSET:
        take_offset(machine, operand, false);
        return true;
    case RESTORE:
        restore(machine, operand);
        return true;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SIGNED:
    case RESTORE_EXTENDED:
    case UNDEFINED:
    case SAME_VALUE:
    case IN_REGISTER:
    case EXPRESSION:
        run_for_register(machine, instruction);
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED_STATES)
            return false;
        machine->remembered[machine->remembered_count++] = machine->rules;
        return true;
    case RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->rules = machine->remembered[--machine->remembered_count];
        return true;
    case DEFINE_CFA:
        take_cfa_register(machine);
        machine->rules.cfa.offset = take_number(machine);
        return true;
    case DEFINE_CFA_REGISTER:
        take_cfa_register(machine);
        return true;
    case DEFINE_CFA_OFFSET:
        machine->rules.cfa.offset = take_number(machine);
        return true;
    case DEFINE_CFA_EXPRESSION:
        machine->rules.cfa = take_expression(machine, true);
        machine->rules.is_cfa_stored = true;
        return true;
    case ARGUMENTS_SIZE:
        take_number(machine);
        return true;
    default:
        return false;
    }
}

static bool run_until(struct machine *machine, const unsigned char *end, uintptr_t pc)
{
    while (machine->next < end && machine->location <= pc)
        if (!run_instruction(machine))
            return false;
    return true;
}

/* Runs the entry that many functions share. Compilers give each an augmentation that starts with
 * 'z', and has 'R' for the encoding of addresses after the letters for exceptions. */
static bool run_common_entry(struct machine *machine, const unsigned char *entry)
{
    uint32_t size_bytes = take_fixed(&entry, 4);
    const char *augmentation = (const char *)entry + 5; /* after an id and a version */
    machine->next = (const unsigned char *)augmentation + strlen(augmentation) + 1;
    if (augmentation[0] != 'z' || !strchr(augmentation, 'R') || take_number(machine) != 1)
        return false;
    machine->data_factor = take_leb128(&machine->next, true);
    take_number(machine); /* the return address's register */
    int64_t data_bytes = take_number(machine);
    machine->next += data_bytes;
    machine->rules.is_signal_frame = strchr(augmentation, 'S');
    return machine->next[-1] == RELATIVE_32_BITS && run_until(machine, entry + size_bytes, 0);
}

bool frame_rules_at(const unsigned char *index, uintptr_t pc, struct frame_rules *rules)
{
    if (memcmp(index, USUAL_INDEX_START, strlen(USUAL_INDEX_START)) != 0)
        return false;
    const unsigned char *next = index + INDEX_COUNT_OFFSET;
    uint32_t low = 0, high = take_fixed(&next, 4);
    const struct {
        int32_t function, entry;
    } *table = (const void *)next;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)(index + table[middle].function) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;

    uintptr_t start = (uintptr_t)(index + table[low - 1].function);
    next = index + table[low - 1].entry;
    uint32_t size_bytes = take_fixed(&next, 4);
    const unsigned char *body = next, *common_entry = body - take_fixed(&next, 4);
    take_fixed(&next, 4); /* the start again */
    struct machine machine = {.rules = {.bp = {BASE_UNCHANGED, 0}, .function_start = start}};
    if (!run_common_entry(&machine, common_entry) || pc - start >= take_fixed(&next, 4))
        return false;
    machine.initial = machine.rules;
    machine.location = start;
    int64_t data_bytes = take_leb128(&next, false);
    machine.next = next + data_bytes;
    bool is_known = machine.rules.is_signal_frame || run_until(&machine, body + size_bytes, pc);
    *rules = machine.rules;
    return is_known;
}
