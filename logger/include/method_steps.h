/* Moves a thread through its call tree. Enclaves run this, so it uses no libc and no TLS.
 *
 * The host can change any byte of a tree at any time. So each index is read once and masked with
 * the view's own mask, and each walk leads to lower indices: the worst result is a wrong profile.
 * A signal handler may run the hooks between any two statements; it leaves `current` as it was. */
#ifndef SGXPERF_METHOD_STEPS_H
#define SGXPERF_METHOD_STEPS_H

#include "method_tree.h"

#include <stdbool.h>
#include <stddef.h>

#define STEP static inline __attribute__((always_inline, unused))
#define RARE_STEP static __attribute__((noinline, unused))

/* One entry into a function, or an exit from it. */
struct method_call {
    uint64_t key;
    uint64_t frame;
    uint32_t return_address;
    uint32_t hook_address;
};

/* NULL where a key is its own place. */
typedef uint64_t (*place_function)(uint64_t key);

STEP volatile struct method_node *node_at(const struct method_view *view, uint32_t index)
{
    return &view->tree->nodes[index & view->node_mask];
}

STEP uint32_t current_index(const struct method_view *view)
{
    return view->tree->current & view->node_mask;
}

STEP uint32_t parent_index(const struct method_view *view, uint32_t index)
{
    uint32_t parent = node_at(view, index)->parent;
    return parent < index ? parent : ROOT_NODE;
}

STEP uint32_t first_spare_index(const struct method_view *view)
{
    return view->node_mask + 1 - SPARE_NODES;
}

STEP uint64_t read_tick(const struct method_view *view)
{
    return __builtin_expect(view->counter != NULL, 0) ? *view->counter : __builtin_ia32_rdtsc();
}

/* Unlocked, as only one thread writes; one instruction, so that no handler comes in between. */
STEP uint64_t take_next(volatile uint64_t *count) /* NOLINT(readability-non-const-parameter) */
{
    uint64_t taken = 1;
    __asm__ volatile("xaddq %0, %1" : "+r"(taken), "+m"(*count));
    return taken;
}

/* Gives the time since the last step to the open node. Returns the tick, or 0 in a pause. */
STEP uint64_t charge(const struct method_view *view, uint32_t index)
{
    volatile struct method_tree *tree = view->tree;
    if (__builtin_expect(*view->hold | tree->is_paused, 0))
        return tree->last_tick = 0;
    uint64_t now = read_tick(view);
    uint64_t last = tree->last_tick;
    tree->last_tick = now;
    if (__builtin_expect(index >= first_spare_index(view), 0))
        index = parent_index(view, first_spare_index(view));
    if (__builtin_expect(last && now > last, 1))
        node_at(view, index)->own_ticks += now - last;
    return now;
}

STEP volatile uint32_t *bucket_of(const struct method_view *view, uint32_t parent, uint64_t key)
{
    uint64_t hash = (key + ((uint64_t)parent << 24)) * 0x9e3779b97f4a7c15;
    return &view->tree->buckets[hash >> (64 - METHOD_BUCKET_BITS)];
}

/* 0 if there is not even a spare node. */
RARE_STEP uint32_t add_child(const struct method_view *view, uint32_t parent, uint64_t key,
                             place_function place_of)
{
    volatile struct method_tree *tree = view->tree;
    uint32_t first_spare = first_spare_index(view);
    uint64_t index = parent < first_spare ? take_next(&tree->node_count) : first_spare;
    if (index >= first_spare)
        index = parent < first_spare ? first_spare : parent + 1;
    if (index > view->node_mask)
        return 0;
    volatile struct method_node *node = node_at(view, (uint32_t)index);
    node->key = key;
    node->parent = parent;
    if (index < first_spare) {
        volatile uint32_t *bucket = bucket_of(view, parent, key);
        node->next_in_bucket = *bucket;
        node->place = place_of ? place_of(key) : key;
        *bucket = (uint32_t)index;
        /* A page fault, or a look into /proc, is not the program's time. */
        if (tree->last_tick)
            tree->last_tick = read_tick(view);
    }
    return (uint32_t)index;
}

STEP uint32_t find_child(const struct method_view *view, uint32_t parent, uint64_t key)
{
    for (uint32_t index = *bucket_of(view, parent, key) & view->node_mask; index;) {
        volatile struct method_node *node = node_at(view, index);
        if (__builtin_expect(node->key == key && node->parent == parent, 1))
            return index;
        uint32_t next = node->next_in_bucket;
        index = next < index ? next : 0;
    }
    return 0;
}

RARE_STEP void add_event(const struct method_view *view, uint32_t index, uint64_t now)
{
    uint64_t start_tick = node_at(view, index)->start_tick;
    if (!start_tick || index >= first_spare_index(view))
        return;
    uint64_t position = take_next(&view->tree->event_count);
    if (position >= view->event_capacity)
        return;
    volatile struct method_event *event =
        (volatile struct method_event *)(node_at(view, view->node_mask) + 1) + position;
    event->start_tick = start_tick;
    event->end_tick = now ? now : read_tick(view);
    event->node = index;
}

/* Ends the open calls below `ancestor`. */
STEP void return_to(const struct method_view *view, uint32_t index, uint32_t ancestor, uint64_t now)
{
    if (__builtin_expect(view->event_capacity, 0))
        for (; index > ancestor; index = parent_index(view, index))
            add_event(view, index, now);
    view->tree->current = ancestor;
}

/* The innermost open call that can be `call`'s caller: longjmp and clang's exceptions leave others
 * behind. An inlined function shares its frame and return address with its caller. */
STEP uint32_t live_caller(const struct method_view *view, uint32_t index, struct method_call call)
{
    uint32_t caller = index;
    while (index) {
        volatile struct method_node *node = node_at(view, index);
        uint64_t frame = node->frame;
        if (frame > call.frame)
            break;
        index = parent_index(view, index);
        if (frame < call.frame || node->return_address != call.return_address ||
            node->hook_address == call.hook_address)
            caller = index;
    }
    return caller;
}

/* Opens a call under `parent`: the current node, or one above it. */
STEP void step_in(const struct method_view *view, uint32_t index, uint32_t parent,
                  struct method_call call, place_function place_of)
{
    uint64_t now = charge(view, index);
    if (__builtin_expect(parent != index, 0))
        return_to(view, index, parent, now);
    uint32_t child = find_child(view, parent, call.key);
    if (__builtin_expect(!child, 0) && !(child = add_child(view, parent, call.key, place_of))) {
        view->tree->untracked_calls += now != 0;
        return;
    }
    volatile struct method_node *node = node_at(view, child);
    node->calls += now != 0;
    node->start_tick = now;
    node->frame = call.frame;
    node->return_address = call.return_address;
    node->hook_address = call.hook_address;
    view->tree->current = child;
}

/* The open call that `call` ends, or 0. Without frame pointers, an exit that the compiler made a
 * jump shows a frame above that of its entry, though below its caller's. */
RARE_STEP uint32_t ended_call(const struct method_view *view, uint32_t innermost, uint64_t key,
                              uint64_t call_frame)
{
    if (innermost == view->node_mask && node_at(view, innermost)->frame > call_frame)
        return 0; /* it was untracked */
    uint32_t found = 0;
    uint64_t found_frame = 0;
    for (uint32_t index = innermost; index; index = parent_index(view, index)) {
        uint64_t frame = node_at(view, index)->frame;
        if (frame == BOUNDARY_FRAME || (found && frame > call_frame))
            break;
        if (node_at(view, index)->key == key && frame > found_frame) {
            found = index;
            found_frame = frame;
        }
    }
    return found;
}

STEP void step_out(const struct method_view *view, struct method_call call)
{
    uint32_t index = current_index(view);
    uint64_t now = charge(view, index);
    volatile struct method_node *node = node_at(view, index);
    uint32_t ended = index;
    if (__builtin_expect(node->key != call.key || node->frame != call.frame, 0) &&
        !(ended = ended_call(view, index, call.key, call.frame)))
        return;
    return_to(view, index, parent_index(view, ended), now);
}

#endif
