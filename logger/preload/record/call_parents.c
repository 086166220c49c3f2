#include "call_parents.h"

#include "base/next_symbol.h"
#include "base/unwind.h"
#include "threads.h"

/* An ecall needs at least this much stack, so no other stack's call can lie closer below it. */
#define LEAST_ROOM_BYTES 2048
/* A larger frame may hold the stacks of fibres, as local arrays. */
#define LARGEST_PLAIN_FRAME_BYTES 8192
#define MOST_STEPS 1024

static uint32_t depth_with_frames(const struct lane *lane)
{
    return lane->depth < FRAME_SLOTS ? lane->depth : FRAME_SLOTS;
}

static uintptr_t innermost_frame(const struct lane *lane)
{
    return lane->frames[frame_slot(lane->living_depth)].address;
}

/* Returns the depth of the lane's outermost call whose frame is in the range, or 0. */
static uint32_t depth_between(const struct lane *lane, uintptr_t low, uintptr_t high)
{
    for (uint32_t depth = 1; depth <= depth_with_frames(lane); depth++)
        if (lane->frames[depth].address >= low && lane->frames[depth].address < high)
            return depth;
    return 0;
}

/* The range belongs to the running code, so calls that have their frames in it were left. */
static void note_overwritten(struct lane *current, uintptr_t low, uintptr_t high)
{
    FOR_LANES_OF_THREAD (lane, current) {
        uint32_t depth = depth_between(lane, low, high);
        if (!depth || depth > lane->living_depth)
            continue;
        /* Nothing can jump into an enclave, so an ocall that was left takes its ecall with it. */
        bool takes_ecall = depth > 1 && !lane->frames[depth].ecall_enclave_entry &&
                           lane->frames[depth - 1].ecall_enclave_entry;
        lane->living_depth = depth - 1 - takes_ecall;
    }
}

static struct lane *lane_with_call_at(struct lane *current, uintptr_t frame)
{
    FOR_LANES_OF_THREAD (lane, current) {
        uint32_t depth = depth_between(lane, frame, frame + 1);
        if (depth && depth <= lane->living_depth) {
            lane->living_depth = depth;
            return lane;
        }
    }
    return NULL;
}

struct walk {
    struct lane *parent;
    enum unwind_result end;
    uintptr_t top; /* as far as it came */
    bool is_in_handler;
};

static struct walk walk_up(struct lane *current, uintptr_t hook_frame)
{
    struct stack_frame frame;
    struct walk walk = {.end = UNWIND_LOST, .top = hook_frame};
    note_overwritten(current, hook_frame - LEAST_ROOM_BYTES, hook_frame + 1);
    if (!unwind_to_caller(hook_frame, &frame))
        return walk;
    for (int step = 0; step < MOST_STEPS && !walk.parent; step++) {
        walk.top = frame.sp;
        bool may_be_hook = is_loggers_code((const void *)frame.pc);
        enum unwind_result result = unwind_step(&frame);
        if (result != UNWIND_STEPPED) {
            walk.end = result;
            break;
        }
        walk.is_in_handler |= frame.was_interrupted;
        if (frame.was_interrupted)
            continue;
        if (may_be_hook)
            walk.parent = lane_with_call_at(current, frame.sp - sizeof(uintptr_t));
        if (!walk.parent && frame.sp - walk.top <= LARGEST_PLAIN_FRAME_BYTES)
            note_overwritten(current, walk.top, frame.sp);
    }
    return walk;
}

static bool is_inside_enclave(const struct lane *lane, uint32_t enclave_entry)
{
    for (uint32_t depth = 1; depth <= lane->living_depth && depth <= FRAME_SLOTS; depth++)
        if (lane->frames[depth].ecall_enclave_entry == enclave_entry)
            return true;
    return false;
}

/* Where the stack cannot be unwound, as through Java's or Go's code, the parent is the nearest call
 * above that seems to be on the same stack. The runtime itself takes a second ecall into one
 * enclave for a nested one. */
static struct lane *guess_parent(struct lane *current, const struct walk *walk,
                                 uint32_t enclave_entry)
{
    if (walk->is_in_handler)
        return current->living_depth ? current : NULL;
    struct lane *nearest = NULL;
    uintptr_t least_distance = INTPTR_MAX;
    FOR_LANES_OF_THREAD (lane, current) {
        uintptr_t frame = innermost_frame(lane), distance = frame - walk->top;
        if (lane->living_depth && distance < least_distance &&
            (distance < LEAST_ROOM_BYTES || is_inside_enclave(lane, enclave_entry) ||
             (thread_stack_holds(frame) && thread_stack_holds(walk->top)))) {
            nearest = lane;
            least_distance = distance;
        }
    }
    return nearest;
}

/* Below the running code, the thread's own stack holds nothing that lives. */
static void note_left_on_thread_stack(struct lane *current, uintptr_t frame)
{
    FOR_LANES_OF_THREAD (lane, current)
        if (lane->frames[1].address < frame && thread_stack_holds(lane->frames[1].address))
            lane->living_depth = 0;
}

static const struct known_place *recall(const struct lane *lane, uintptr_t key, uint32_t subject)
{
    for (size_t i = 0; i < KNOWN_PLACES; i++)
        if (lane->known_places[i].key == key && lane->known_places[i].subject == subject)
            return &lane->known_places[i];
    return NULL;
}

static void remember(struct lane *lane, struct known_place place)
{
    const struct known_place *known = recall(lane, place.key, place.subject);
    size_t slot = known ? (size_t)(known - lane->known_places) : lane->known_place_count++;
    lane->known_places[slot % KNOWN_PLACES] = place;
}

/* A nested call is known by its distance from its parent, which is the same at any depth. */
static struct lane *recall_parent(struct lane *current, struct new_call call)
{
    FOR_LANES_OF_THREAD (lane, current) {
        const struct known_place *known =
            lane->depth ? recall(lane, innermost_frame(lane) - call.frame, call.subject) : NULL;
        if (known && known->kind == IS_NESTED)
            return lane;
    }
    return NULL;
}

/* Any other call is known by its frame. It has no parent while no open call is on its stack. */
static bool is_known_alone(struct lane *current, struct new_call call)
{
    const struct known_place *known = recall(current, call.frame, call.subject);
    if (!known || known->kind == IS_NESTED)
        return false;
    FOR_LANES_OF_THREAD (lane, current)
        if (depth_between(lane, call.frame - LEAST_ROOM_BYTES, known->stack_top))
            return false;
    if (known->kind == IS_ON_THREAD_STACK)
        note_left_on_thread_stack(current, call.frame);
    return true;
}

struct lane *call_find_parent(struct lane *current, struct new_call call)
{
    FOR_LANES_OF_THREAD (lane, current)
        lane->living_depth = lane->depth;
    if (current->depth > FRAME_SLOTS)
        return current;
    struct lane *parent = recall_parent(current, call);
    if (parent || is_known_alone(current, call))
        return parent;

    uint64_t start_ns = monotonic_ns();
    struct walk walk = walk_up(current, call.frame);
    lane_record_stall(start_ns);
    parent = walk.parent || walk.end != UNWIND_LOST
                 ? walk.parent
                 : guess_parent(current, &walk, call.enclave_entry);
    if (walk.is_in_handler)
        return parent;
    if (parent) {
        uintptr_t distance = innermost_frame(parent) - call.frame;
        remember(parent, (struct known_place){distance, 0, call.subject, IS_NESTED});
    } else if (walk.end == UNWIND_AT_THREAD_START) {
        note_left_on_thread_stack(current, call.frame);
        remember(current,
                 (struct known_place){call.frame, walk.top, call.subject, IS_ON_THREAD_STACK});
    } else if (walk.end == UNWIND_AT_FIBRE_START || !thread_stack_holds(call.frame)) {
        remember(current, (struct known_place){call.frame, walk.top, call.subject, IS_ON_FIBRE});
    }
    return parent;
}
