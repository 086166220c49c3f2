/* A stack is full of the return addresses of calls that have ended. So the best witness is a direct
 * call of the very function that we are stuck in. Failing that, the nearest return address is taken
 * whose own function was not called by a direct call of some other. */
#include "guessing.h"

#define WORD_BYTES sizeof(uintptr_t)
#define MOST_SEARCHED_BYTES 16384
#define SEARCHED_BYTES_PER_STEP 256
#define MOST_GUESSES 12
/* A function that uses RBP has pushed its caller's value among the first few registers. */
#define SAVED_REGISTER_WORDS 8
#define LARGEST_FRAME_BYTES ((uintptr_t)1 << 20)
/* A guess that is no exact witness must lead this far by rules before it may guess again. */
#define FEWEST_CONFIRMING_FRAMES 2

static enum walk_end guess(struct walk *walk, const struct position *stuck, int guesses_left);

static bool has_bridge(const struct walk *walk)
{
    for (uint32_t frame = 0; frame < walk->count; frame++)
        if (walk->facts[frame].row && (walk->facts[frame].row->marks & MARK_BRIDGE))
            return true;
    return false;
}

/* Says whether the frame's caller called something else: it has ended, or came by a tail call. */
static bool is_disowned(const struct walk *walk, uint32_t frame)
{
    if (frame + 1 >= walk->count || walk->facts[frame + 1].unit != walk->facts[frame].unit)
        return false;
    uintptr_t target = walk->facts[frame + 1].call_target;
    return target && !walk_is_in_function(walk, frame, target);
}

/* How far a return address is believed, and so where a further guess may follow it. */
enum belief {
    IS_POSSIBLE,  /* only after some frames, at code without rules */
    IS_EXACT,     /* at any code without rules */
    IS_LAST_HOPE, /* also where the rules fail */
};

static enum walk_end try_caller(struct walk *walk, struct position caller, enum belief belief,
                                int guesses_left)
{
    uint32_t first = walk->count;
    enum walk_end end = walk_follow_rules(walk, &caller);
    const struct unwind_row *last = walk->facts[walk->count - 1].row;
    bool may_guess = belief == IS_LAST_HOPE ||
                     (last && last->rule == RULE_UNKNOWN &&
                      (belief == IS_EXACT || walk->count - first >= FEWEST_CONFIRMING_FRAMES));
    if (belief == IS_POSSIBLE && is_disowned(walk, first))
        end = WALK_STUCK;
    else if (end == WALK_STUCK && has_bridge(walk))
        end = WALK_AT_ROOT;
    else if (end == WALK_STUCK && may_guess)
        end = guess(walk, &caller, guesses_left - 1);
    /* Each return from an ocall leaves the address of the enclave's entry on the stack. */
    if (end == WALK_AT_ROOT && belief == IS_POSSIBLE && walk->enclave &&
        walk->enclave->table->header.has_bridges && !has_bridge(walk))
        end = WALK_STUCK;
    if (end == WALK_STUCK)
        walk->count = first;
    return end;
}

/* A frame pointer lies a little further up, just below a return address. */
static bool is_frame_pointer(struct walk *walk, uintptr_t value, uintptr_t slot)
{
    uintptr_t word = 0, call_target = 0;
    return value - slot < LARGEST_FRAME_BYTES &&
           memory_read_word(&walk->reader, value + WORD_BYTES, &word) &&
           walk_is_return_address(walk, word, &call_target);
}

static enum walk_end try_slot(struct walk *walk, const struct position *stuck, uintptr_t slot,
                              uintptr_t return_address, bool is_exact, int guesses_left)
{
    enum belief belief = is_exact ? IS_EXACT : IS_POSSIBLE;
    struct position caller = {return_address - 1, slot + WORD_BYTES, stuck->bp, stuck->bx, NULL};
    enum walk_end end = WALK_STUCK;
    /* If RBP is no outer frame's pointer now, the function may have pushed one. */
    bool has_lost_bp = !is_frame_pointer(walk, stuck->bp, slot);
    for (uintptr_t saved = slot - WORD_BYTES;
         end == WALK_STUCK && has_lost_bp && saved >= stuck->sp &&
         slot - saved <= SAVED_REGISTER_WORDS * WORD_BYTES;
         saved -= WORD_BYTES)
        if (memory_read_word(&walk->reader, saved, &caller.bp) &&
            is_frame_pointer(walk, caller.bp, slot))
            end = try_caller(walk, caller, belief, guesses_left);
    caller.bp = stuck->bp;
    if (end == WALK_STUCK)
        end = try_caller(walk, caller, belief, guesses_left);
    return end == WALK_STUCK && is_exact ? try_caller(walk, caller, IS_LAST_HOPE, guesses_left)
                                         : end;
}

/* The frames from `first` on were found through a direct call of some other function. If the chain
 * is broken further out too, it may be stale, and an indirect call beside it be the real one.
 * Returns that call's slot, or 0. */
static uintptr_t rival_slot(struct walk *walk, uint32_t first, uintptr_t *return_address)
{
    uint32_t broken = first;
    while (broken < walk->count && !is_disowned(walk, broken))
        broken++;
    if (broken == walk->count)
        return 0;
    /* The higher an address lies, the likelier it is to be live. */
    for (uint32_t frame = broken + 1; frame-- > first;) {
        uintptr_t call_target = 0, lowest = walk->facts[frame].sp;
        for (uintptr_t slot = walk->facts[frame + 1].sp - 2 * WORD_BYTES;
             slot >= lowest && slot - walk->facts[first].sp < MOST_SEARCHED_BYTES;
             slot -= WORD_BYTES)
            if (memory_read_word(&walk->reader, slot, return_address) &&
                walk_is_return_address(walk, *return_address, &call_target) && !call_target)
                return slot;
    }
    return 0;
}

static enum walk_end try_with_rival(struct walk *walk, const struct position *stuck, uintptr_t slot,
                                    uintptr_t return_address, int guesses_left)
{
    uint32_t first = walk->count;
    uintptr_t rival_address = 0;
    enum walk_end end = try_slot(walk, stuck, slot, return_address, false, guesses_left);
    uintptr_t rival = end == WALK_STUCK ? 0 : rival_slot(walk, first, &rival_address);
    if (!rival)
        return end;
    walk->count = first;
    end = try_slot(walk, stuck, rival, rival_address, false, guesses_left);
    return end == WALK_STUCK ? try_slot(walk, stuck, slot, return_address, false, guesses_left)
                             : end;
}

/* With `wants_exact`, only direct calls of the last frame's function are tried. */
static enum walk_end search(struct walk *walk, const struct position *stuck, bool wants_exact,
                            int guesses_left)
{
    enum walk_end end = WALK_STUCK;
    uintptr_t word = 0, call_target = 0, first_slot = stuck->sp & ~(WORD_BYTES - 1);
    for (uintptr_t slot = first_slot;
         end == WALK_STUCK && walk->steps_left && slot - first_slot < MOST_SEARCHED_BYTES &&
         slot != walk->last_frame && memory_read_word(&walk->reader, slot, &word);
         slot += WORD_BYTES) {
        walk->steps_left -= slot % SEARCHED_BYTES_PER_STEP == 0;
        if (!walk_is_return_address(walk, word, &call_target) ||
            (wants_exact && !walk_is_in_function(walk, walk->count - 1, call_target)))
            continue;
        walk->steps_left -= walk->steps_left > 0;
        end = wants_exact || !call_target
                  ? try_slot(walk, stuck, slot, word, wants_exact, guesses_left)
                  : try_with_rival(walk, stuck, slot, word, guesses_left);
    }
    return end;
}

static enum walk_end guess(struct walk *walk, const struct position *stuck, int guesses_left)
{
    if (!guesses_left)
        return WALK_STUCK;
    enum walk_end end =
        walk->facts[walk->count - 1].row ? search(walk, stuck, true, guesses_left) : WALK_STUCK;
    return end == WALK_STUCK ? search(walk, stuck, false, guesses_left) : end;
}

enum walk_end guess_callers(struct walk *walk, const struct position *position)
{
    enum walk_end end = guess(walk, position, MOST_GUESSES);
    walk->has_guessed = end != WALK_STUCK;
    return end;
}
