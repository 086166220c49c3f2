/* The hooks inside an enclave. They trust nothing that they read from outside.
 *
 * State is kept by thread slot and not in thread-locals, which the runtime resets at each ecall. */
#include "hooks.h"

/* The trusted runtime, and the proxy generated from sgxperf_methods.edl. */
int sgx_is_outside_enclave(const void *address, size_t size_bytes);
void *sgx_ocalloc(size_t size_bytes);
uintptr_t sgx_thread_self(void);
int sgxperf_methods_attach(uint64_t *directory, uint32_t format, uint64_t host_stack,
                           uint64_t *first_place);
extern const char image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

#define SLOT_BITS 10
#define SLOT_COUNT (1 << SLOT_BITS)

struct slot {
    _Alignas(64) struct method_view view;
    uintptr_t self;
    /* While this frame is open, the slot cannot have passed to another host thread. 0 if none. */
    uint64_t outermost_frame;
    const volatile struct method_thread *thread;
    uint64_t serial;
    uint64_t host_stack_asked_for; /* so that a refusal is not asked for again and again */
    bool is_attaching;
};

static struct slot slots[SLOT_COUNT];
static volatile struct method_directory *_Atomic directory;
static _Atomic uint64_t key_bias;
static _Atomic bool is_off;

static bool is_outside(const volatile void *address, uint64_t size_bytes, uint64_t alignment)
{
    return address && (uint64_t)address % alignment == 0 &&
           sgx_is_outside_enclave((const void *)address, size_bytes) == 1;
}

static void attach(struct slot *slot, uint64_t host_stack)
{
    uint64_t address = 0;
    uint64_t first_place = 0;
    slot->host_stack_asked_for = host_stack;
    slot->is_attaching = true; /* the proxy may be instrumented */
    int status = sgxperf_methods_attach(&address, METHOD_FORMAT, host_stack, &first_place);
    slot->is_attaching = false;
    if (status == 0 && is_outside((void *)address, sizeof *directory, 64)) {
        key_bias = first_place - (uint64_t)image_start;
        directory = (struct method_directory *)address;
    } else {
        is_off = true;
    }
}

static const volatile struct method_thread *thread_above(uint64_t host_stack)
{
    const volatile struct method_thread *nearest = NULL;
    uint64_t least_bytes = MOST_RUNTIME_STACK_BYTES;
    uint64_t count = directory ? directory->thread_count : 0;
    for (uint64_t i = 0; i < count && i < MOST_METHOD_THREADS; i++) {
        uint64_t distance_bytes = directory->threads[i].host_stack - host_stack;
        if (distance_bytes < least_bytes) {
            least_bytes = distance_bytes;
            nearest = &directory->threads[i];
        }
    }
    return nearest;
}

/* Each field is read once, and only the copy is checked and used. */
static bool copy_view(struct method_view *copy, const volatile struct method_view *offered)
{
    struct method_view view = {offered->tree, offered->hold, offered->counter, offered->node_mask,
                               offered->event_capacity};
    if (view.node_mask < FEWEST_NODES - 1 || view.node_mask >= MOST_NODES ||
        !is_outside(view.tree, METHOD_TREE_BYTES(view.node_mask, view.event_capacity), 64) ||
        !is_outside(view.hold, sizeof *view.hold, sizeof *view.hold) ||
        (view.counter && !is_outside(view.counter, sizeof *view.counter, sizeof *view.counter)))
        return false;
    __builtin_ia32_lfence(); /* no speculative access before the check */
    *copy = view;
    return true;
}

/* Finds the host thread that is in this slot now. */
RARE_STEP bool bind(struct slot *slot, uint64_t frame)
{
    if (slot->is_attaching)
        return false;
    uint64_t host_stack = (uint64_t)sgx_ocalloc(0);
    const volatile struct method_thread *thread = thread_above(host_stack);
    if (!thread && (slot->thread || slot->host_stack_asked_for != host_stack)) {
        slot->thread = NULL;
        slot->outermost_frame = 0;
        attach(slot, host_stack);
        thread = thread_above(host_stack);
    }
    slot->outermost_frame = 0;
    slot->thread = thread;
    if (!thread || !copy_view(&slot->view, &thread->view))
        return false;
    slot->serial = thread->serial;
    slot->outermost_frame = frame;
    if (!slot->view.tree->is_calibrated) {
        calibrate(&slot->view);
        slot->outermost_frame = frame;
    }
    return true;
}

RARE_STEP struct slot *claim_slot(uintptr_t self, uint64_t first)
{
    for (uint64_t i = 0; i < SLOT_COUNT; i++) {
        struct slot *slot = &slots[(first + i) % SLOT_COUNT];
        uintptr_t owner = __atomic_load_n(&slot->self, __ATOMIC_RELAXED);
        if (owner == self || (!owner && __sync_bool_compare_and_swap(&slot->self, 0, self)))
            return slot;
    }
    return NULL;
}

RARE_STEP struct method_view *without_view(const struct slot *slot, enum hook_kind kind)
{
    if (kind == HOOK_ENTER && directory && !(slot && slot->is_attaching))
        __atomic_fetch_add(&directory->lost_calls, 1, __ATOMIC_RELAXED);
    return NULL;
}

STEP struct method_view *view_for(enum hook_kind kind, uint64_t frame)
{
    if (is_off)
        return NULL;
    uintptr_t self = sgx_thread_self();
    uint64_t first = self * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
    struct slot *slot = &slots[first];
    if (__builtin_expect(slot->self != self, 0) && !(slot = claim_slot(self, first)))
        return without_view(NULL, kind);
    /* An entry at the outermost frame may be a new ecall, after a longjmp skipped the exit. */
    bool is_inside = frame < slot->outermost_frame + (kind == HOOK_EXIT && slot->outermost_frame);
    if (__builtin_expect(!is_inside || slot->thread->serial != slot->serial, 0) &&
        !bind(slot, frame))
        return without_view(slot, kind);
    if (kind != HOOK_ENTER && frame >= slot->outermost_frame)
        slot->outermost_frame = 0;
    return &slot->view;
}

STEP uint64_t key_of(const void *function)
{
    return (uint64_t)function + key_bias;
}

STEP place_function placer(void)
{
    return NULL;
}

STEP bool is_on_signal_stack(void)
{
    return false;
}
