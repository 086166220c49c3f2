/* A thread's call tree, as the function hooks, the logger and the collector share it.
 *
 * It is a file of the spool, mapped by the program, so it outlives a crash. One thread writes it,
 * from both sides of the enclave boundary: the logger adds ecalls and ocalls, the hooks functions.
 *
 *   struct method_tree, then struct method_node[node_mask + 1], then struct method_event[] */
#ifndef SGXPERF_METHOD_TREE_H
#define SGXPERF_METHOD_TREE_H

#include <stdint.h>

#define METHOD_FORMAT 1
#define METHOD_FILE_PREFIX "methods-"

/* A place says what a node stands for: kind << 61 | catalog entry << 32 | detail. */
enum place_kind {
    /* kind                    entry     detail */
    PLACE_NONE,
    PLACE_HOST_FUNCTION,    /* module    file offset */
    PLACE_ENCLAVE_FUNCTION, /* enclave   offset from its base */
    PLACE_ECALL,            /* enclave   index */
    PLACE_OCALL,            /* enclave   index */
    PLACE_OURS,             /* the profiler's own doing, with all below it */
};

#define PLACE_KIND_SHIFT 61
#define PLACE_ENTRY_MASK 0x1fffffffU
#define PLACE(kind, entry, detail)                                                                 \
    ((uint64_t)(kind) << PLACE_KIND_SHIFT | (uint64_t)((entry)&PLACE_ENTRY_MASK) << 32 |           \
     (uint32_t)(detail))

/* Roots, ecalls and ocalls have this frame: what lies beyond them is on another stack. */
#define BOUNDARY_FRAME UINT64_MAX

/* One call path. It is open at most once at a time, so it is its own stack frame too. */
struct method_node {
    uint64_t key;   /* its place; for a host function, its address */
    uint64_t place; /* stored last; 0 until then */
    uint64_t calls;
    uint64_t own_ticks;
    uint32_t parent;         /* always a lower index */
    uint32_t next_in_bucket; /* the same */

    /* Of the open call. */
    uint64_t start_tick; /* 0 if it began in a pause */
    uint64_t frame;
    uint32_t return_address; /* the low halves are enough to tell two apart */
    uint32_t hook_address;
};
_Static_assert(sizeof(struct method_node) == 64, "a node is a cache line");

#define ROOT_NODE 0
#define CALIBRATION_NODE 1 /* a second root, under which the hooks time themselves */
#define FIRST_FREE_NODE 2
/* The last nodes are a plain stack for calls whose path found no room. They keep the balance. */
#define SPARE_NODES 256
#define FEWEST_NODES 512
#define MOST_NODES (1 << 24)

struct method_event {
    uint64_t start_tick;
    uint64_t end_tick;
    uint64_t node; /* stored last */
};

#define METHOD_BUCKET_BITS 14
#define COST_UNITS_PER_TICK 256

struct method_tree {
    uint64_t last_tick;
    uint32_t current;
    uint32_t is_paused; /* by sgxperf_methods_pause */
    uint64_t node_count;
    uint64_t event_count;     /* goes on counting when there is no room */
    uint64_t untracked_calls; /* deeper than even the spare nodes reach */

    /* What the hooks add to the own time of a function, and of its caller, for each call. */
    uint32_t is_calibrated;
    uint32_t inner_cost;
    uint32_t outer_cost;

    /* The rest is for the collector. */
    _Alignas(64) uint64_t ns_per_tick_q32; /* 0: ticks are the counter's nanoseconds */
    uint64_t anchor_tick;
    uint64_t anchor_ns;
    uint64_t alive_tick; /* open calls lasted at least until then */
    uint32_t has_ended;
    uint32_t node_mask;
    uint32_t event_capacity;

    _Alignas(64) uint32_t buckets[1 << METHOD_BUCKET_BITS];
    struct method_node nodes[];
};

#define METHOD_TREE_BYTES(node_mask, event_capacity)                                               \
    (sizeof(struct method_tree) + ((uint64_t)(node_mask) + 1) * sizeof(struct method_node) +       \
     (uint64_t)(event_capacity) * sizeof(struct method_event))

/* All that decides where the hooks read and write. An enclave keeps a checked copy inside. */
struct method_view {
    volatile struct method_tree *tree;
    const volatile uint32_t *hold;    /* time and calls count while it points at 0 */
    const volatile uint64_t *counter; /* NULL: the clock is the TSC */
    uint32_t node_mask;
    uint32_t event_capacity;
};

struct method_thread {
    _Alignas(64) struct method_view view; /* without a tree if the disk refused one */
    uint64_t owner;                       /* its thread's pointer; 0 if free */
    uint64_t host_stack;                  /* where its innermost ecall began; 0 outside any */
    uint64_t serial;                      /* changes whenever one of its ecalls ends */
};

#define MOST_METHOD_THREADS 4096
/* The runtime's frames between the logger and the enclave, with room for saved registers. */
#define MOST_RUNTIME_STACK_BYTES 32768

/* Through this an enclave finds the calling thread's tree, without a transition: it knows the
 * untrusted stack pointer, which lies just below that thread's `host_stack`. A fork wipes it. */
struct method_directory {
    uint64_t thread_count;
    uint64_t lost_calls; /* of threads that have no tree */
    struct method_thread threads[MOST_METHOD_THREADS];
};

/* What the logger offers to the static library, under the name METHOD_RECORDER_SYMBOL. */
struct method_recorder {
    uint32_t format;
    /* NULL if functions are not being recorded. */
    struct method_thread *(*attach_thread)(void);
    struct method_directory *(*attach_enclave)(uint64_t host_stack, uint64_t *first_place);
    uint64_t (*place_of_function)(uint64_t address);
    void (*count_lost_call)(void);
};

#define METHOD_RECORDER_SYMBOL "sgxperf_logger_methods"

#endif
