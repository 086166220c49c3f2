/* The hooks that -finstrument-functions calls. They are the same in an enclave and in an ordinary
 * process; the file that includes this one defines the functions below for its side. */
#ifndef SGXPERF_METHODS_HOOKS_H
#define SGXPERF_METHODS_HOOKS_H

#include "method_steps.h"
#include "sgxperf_methods.h"

#define LARGEST_FRAME_BYTES (1 << 20)
#define CALIBRATION_ROUNDS 9
#define CALIBRATION_CALLS 64

enum hook_kind { HOOK_ENTER, HOOK_EXIT, HOOK_SWITCH };

/* The calling thread's view, or NULL if nothing is to be recorded. */
STEP struct method_view *view_for(enum hook_kind kind, uint64_t frame);
STEP uint64_t key_of(const void *function);
STEP place_function placer(void);
/* True where a higher frame does not mean that lower ones are dead. */
STEP bool is_on_signal_stack(void);

/* The function's frame pointer where it has one: unlike the stack pointer, that is the same for
 * all functions called from one frame. A hook that was jumped to has taken the function's place. */
STEP uint64_t frame_of(const uint64_t *hook_frame, const void *return_address)
{
    const uint64_t *frame = (const uint64_t *)hook_frame[0];
    bool is_frame_pointer = hook_frame[1] != (uint64_t)return_address &&
                            (uint64_t)frame - (uint64_t)hook_frame < LARGEST_FRAME_BYTES &&
                            frame[1] == (uint64_t)return_address;
    return (uint64_t)(is_frame_pointer ? frame : hook_frame);
}

__attribute__((noinline)) void __cyg_profile_func_enter(void *function, void *return_address)
{
    const uint64_t *hook_frame = __builtin_frame_address(0);
    uint64_t frame = frame_of(hook_frame, return_address);
    const struct method_view *shared = view_for(HOOK_ENTER, frame);
    if (!shared)
        return;
    struct method_call call = {key_of(function), frame, (uint32_t)(uint64_t)return_address,
                               (uint32_t)hook_frame[1]};
    uint32_t index = current_index(shared);
    uint32_t parent = live_caller(shared, index, call);
    if (__builtin_expect(parent != index, 0) && is_on_signal_stack())
        parent = index;
    step_in(shared, index, parent, call, placer());
}

__attribute__((noinline)) void __cyg_profile_func_exit(void *function, void *return_address)
{
    uint64_t frame = frame_of(__builtin_frame_address(0), return_address);
    const struct method_view *view = view_for(HOOK_EXIT, frame);
    if (view)
        step_out(view, (struct method_call){.key = key_of(function), .frame = frame});
}

static void set_paused(bool is_paused)
{
    const struct method_view *view = view_for(HOOK_SWITCH, (uint64_t)__builtin_frame_address(0));
    if (!view)
        return;
    charge(view, current_index(view));
    view->tree->is_paused = is_paused;
    charge(view, current_index(view));
}

void sgxperf_methods_pause(void)
{
    set_paused(true);
}

void sgxperf_methods_resume(void)
{
    set_paused(false);
}

/* An empty function, as the compiler would instrument it. */
static __attribute__((noinline)) void calibration_probe(void)
{
    __cyg_profile_func_enter((void *)calibration_probe, __builtin_return_address(0));
    __cyg_profile_func_exit((void *)calibration_probe, __builtin_return_address(0));
    __asm__ volatile("");
}

static uint32_t median_cost(uint64_t ticks[CALIBRATION_ROUNDS])
{
    for (int i = 1; i < CALIBRATION_ROUNDS; i++)
        for (int j = i; j > 0 && ticks[j - 1] > ticks[j]; j--) {
            uint64_t larger = ticks[j - 1];
            ticks[j - 1] = ticks[j];
            ticks[j] = larger;
        }
    return (uint32_t)(ticks[CALIBRATION_ROUNDS / 2] * COST_UNITS_PER_TICK / CALIBRATION_CALLS);
}

/* Times the real hooks, on this thread and this side of the boundary, once for each tree. */
RARE_STEP void calibrate(struct method_view *view)
{
    static const uint32_t running = 0;
    volatile struct method_tree *tree = view->tree;
    const struct method_view usual = *view;
    uint32_t open_index = current_index(view);
    uint32_t was_paused = tree->is_paused;
    charge(view, open_index);
    tree->is_calibrated = true;
    tree->is_paused = false;
    tree->current = CALIBRATION_NODE;
    view->hold = &running;
    view->event_capacity = 0;

    calibration_probe();
    volatile struct method_node *outer = node_at(view, CALIBRATION_NODE);
    volatile struct method_node *inner =
        node_at(view, find_child(view, CALIBRATION_NODE, key_of((void *)calibration_probe)));
    uint64_t inner_ticks[CALIBRATION_ROUNDS];
    uint64_t outer_ticks[CALIBRATION_ROUNDS];
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        inner->own_ticks = outer->own_ticks = 0;
        for (int i = 0; i < CALIBRATION_CALLS; i++)
            calibration_probe();
        inner_ticks[round] = inner->own_ticks;
        outer_ticks[round] = outer->own_ticks;
    }
    tree->inner_cost = median_cost(inner_ticks);
    tree->outer_cost = median_cost(outer_ticks);

    *view = usual;
    tree->current = open_index;
    tree->is_paused = was_paused;
    tree->last_tick = 0;
    charge(view, open_index);
}

#endif
