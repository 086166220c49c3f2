#include "method_files.h"

#include "base/kernel.h"
#include "base/options.h"
#include "base/text.h"
#include "base/warning.h"
#include "method_steps.h"
#include "record/process.h"
#include "record/session.h"
#include "record/threads.h"

#include <cpuid.h>
#include <linux/futex.h>

#define CPUID_SGX 0x12
#define SGX1_BIT 1
#define SGX2_BIT 2
#define COUNTER_PATIENCE_NS (10 * NS_PER_S)
#define COUNTER_POLL_NS 100000

/* SGX1 makes RDTSC fault inside an enclave. A runtime that is yet to be loaded may use hardware. */
static bool enclave_may_read_tsc(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    bool is_simulated = runtime.code.path[0] && !runtime.is_hardware;
    return is_simulated || !__get_cpuid_count(CPUID_SGX, 0, &eax, &ebx, &ecx, &edx) ||
           (eax & (SGX1_BIT | SGX2_BIT)) != SGX1_BIT;
}

static bool uses_counter(void)
{
    static _Atomic enum method_clock chosen;
    if (chosen == METHOD_CLOCK_AUTO) {
        enum method_clock wanted = options_get()->method_clock;
        if (wanted == METHOD_CLOCK_TSC && !session->ns_per_tick_q32)
            WARN("functions are timed by the counter thread: the TSC is not in use as a clock");
        bool has_tsc = session->ns_per_tick_q32 && wanted != METHOD_CLOCK_COUNTER &&
                       (wanted == METHOD_CLOCK_TSC || enclave_may_read_tsc());
        chosen = has_tsc ? METHOD_CLOCK_TSC : METHOD_CLOCK_COUNTER;
    }
    return chosen == METHOD_CLOCK_COUNTER;
}

/* The collector runs the counter, so that the program has no thread of ours. */
static void wait_for_counter(void)
{
    if (session->counter_ns)
        return;
    session->wants_counter = true;
    KERNEL(SYS_futex, &session->flushes_requested, FUTEX_WAKE, 1);
    uint64_t deadline_ns = monotonic_ns() + COUNTER_PATIENCE_NS;
    while (!session->counter_ns && monotonic_ns() < deadline_ns)
        kernel_sleep(COUNTER_POLL_NS);
    uint64_t stopped = 0;
    /* At a tick of 0 the hooks would not even count. */
    if (atomic_compare_exchange_strong(&session->counter_ns, &stopped, monotonic_ns()))
        WARN("functions are counted but not timed: the counter thread did not start");
}

struct method_view method_file_open(void)
{
    struct method_view view = {.hold = (const volatile uint32_t *)&session->paused,
                               .node_mask = FEWEST_NODES - 1,
                               .event_capacity = options_get()->method_events};
    while (view.node_mask < MOST_NODES - 1 && view.node_mask < options_get()->method_paths - 1)
        view.node_mask = 2 * view.node_mask + 1;
    if (!process_announce() || !session_may_try_disk())
        return view;
    uint32_t number = ++session->method_tree_count;
    char name[32] = METHOD_FILE_PREFIX;
    TEXT_APPEND(name, DECIMAL(number));
    long address =
        lane_map_file(name, METHOD_TREE_BYTES(view.node_mask, view.event_capacity), true);
    if (address <= 0) {
        session_report_disk_error(address);
        return view;
    }
    if (uses_counter()) {
        wait_for_counter();
        view.counter = (const volatile uint64_t *)&session->counter_ns;
    }
    volatile struct method_tree *tree = view.tree = (struct method_tree *)address;
    tree->nodes[ROOT_NODE].frame = tree->nodes[CALIBRATION_NODE].frame = BOUNDARY_FRAME;
    tree->node_count = FIRST_FREE_NODE;
    tree->node_mask = view.node_mask;
    tree->event_capacity = view.event_capacity;
    tree->ns_per_tick_q32 = view.counter ? 0 : session->ns_per_tick_q32;
    tree->anchor_ns = monotonic_ns();
    tree->anchor_tick = view.counter ? tree->anchor_ns : read_tick(&view);
    thread_record_alone(record_of(RECORD_METHOD_TREE, tree->anchor_ns, number, 0));
    return view;
}

void method_file_end(const struct method_view *view)
{
    if (!view->tree)
        return;
    view->tree->has_ended = true;
    view->tree->alive_tick = *view->hold ? 0 : read_tick(view);
}

void method_file_close(struct method_view view)
{
    method_file_end(&view);
    if (view.tree)
        KERNEL(SYS_munmap, view.tree, METHOD_TREE_BYTES(view.node_mask, view.event_capacity));
}
