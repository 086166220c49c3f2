#include "store/method_paths.h"

#include "store/methods.h"

#define LONGEST_NS 1e18 /* a stray write to a tree must not overflow a column */

struct path {
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    bool is_kept;
    bool is_recursive;
    int64_t method_id;   /* one of these two */
    int64_t function_id; /* of an ecall or ocall */
    uint64_t calls;
    double measured_ns;
    double hooks_ns;
    int64_t own_ns;
    int64_t total_ns;
};

static int64_t whole_ns(double time_ns)
{
    return time_ns > 0 && time_ns < LONGEST_NS ? (int64_t)(time_ns + 0.5) : 0;
}

/* Returns false if a path has lost its parent. */
static bool read_paths(const volatile struct method_tree *tree, struct path *paths, uint32_t count,
                       double ns_per_tick)
{
    double inner_ns = tree->inner_cost * ns_per_tick / COST_UNITS_PER_TICK;
    double outer_ns = tree->outer_cost * ns_per_tick / COST_UNITS_PER_TICK;
    bool is_whole = true;
    paths[ROOT_NODE].is_kept = true;
    for (uint32_t index = FIRST_FREE_NODE; index < count; index++) {
        const volatile struct method_node *node = &tree->nodes[index];
        uint64_t place = node->place;
        uint32_t parent = node->parent;
        if (place && (parent >= index || (parent >= FIRST_FREE_NODE && !tree->nodes[parent].place)))
            is_whole = false;
        if (!place || parent >= index || !paths[parent].is_kept)
            continue;
        struct id_pair row = row_of_place(place);
        if (!row.id && !row.detail)
            continue;
        struct path *path = &paths[index];
        *path = (struct path){.parent = parent,
                              .next_sibling = paths[parent].first_child,
                              .is_kept = true,
                              .method_id = row.id,
                              .function_id = row.detail,
                              .calls = node->calls & INT64_MAX,
                              .measured_ns = (double)node->own_ticks * ns_per_tick};
        paths[parent].first_child = index;
        path->hooks_ns = (double)path->calls * inner_ns;
        paths[parent].hooks_ns += (double)path->calls * outer_ns;
    }
    return is_whole;
}

static void add_up(struct path *paths, uint32_t count)
{
    for (uint32_t index = count - 1; index >= FIRST_FREE_NODE; index--) {
        struct path *path = &paths[index];
        path->own_ns = whole_ns(path->measured_ns - path->hooks_ns);
        path->total_ns = whole_ns((double)path->total_ns) + path->own_ns;
        if (path->is_kept && paths[path->parent].total_ns < (int64_t)LONGEST_NS)
            paths[path->parent].total_ns += path->total_ns;
    }
}

/* Returns a pointer into the map, to the count of open paths that have this path's function. */
static int64_t *open_count(struct id_map *counts, const struct path *path)
{
    uint64_t key = (uint64_t)(path->method_id ? 2 * path->method_id : 2 * path->function_id + 1);
    if (!id_map_find(counts, key))
        id_map_add(counts, key, (struct id_pair){0});
    return (int64_t *)&id_map_find(counts, key)->id;
}

/* This walks depth first in a loop, because a tree can be too deep for the C stack. */
static void mark_recursion(struct path *paths)
{
    struct id_map counts = {0};
    for (uint32_t index = paths[ROOT_NODE].first_child; index;) {
        paths[index].is_recursive = (*open_count(&counts, &paths[index]))++ > 0;
        uint32_t next = paths[index].first_child;
        for (; !next && index; index = paths[index].parent) {
            --*open_count(&counts, &paths[index]);
            next = paths[index].next_sibling;
        }
        index = next;
    }
    id_map_clear(&counts);
}

static int64_t path_id(int64_t tree_id, uint64_t index)
{
    return index ? tree_id * MOST_NODES + (int64_t)index : 0;
}

static void store_paths(int64_t tree_id, const struct path *paths, uint32_t count)
{
    STORE_SQL("DELETE FROM method_paths WHERE id BETWEEN ? AND ?", INT(path_id(tree_id, 1)),
              INT(path_id(tree_id, MOST_NODES - 1)));
    for (uint32_t index = FIRST_FREE_NODE; index < count; index++) {
        const struct path *path = &paths[index];
        if (path->is_kept)
            STORE_SQL("INSERT INTO method_paths VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      INT(path_id(tree_id, index)), INT(tree_id),
                      INT_OR_NULL(path_id(tree_id, path->parent)), INT_OR_NULL(path->method_id),
                      INT_OR_NULL(path->function_id), INT(path->calls), INT(path->own_ns),
                      INT(path->total_ns), INT(whole_ns(path->measured_ns) - path->own_ns),
                      INT(path->is_recursive));
    }
}

/* Goes on from the last event stored, and stops at one that is still being written. */
static uint64_t store_events(int64_t tree_id, const volatile struct method_tree *tree,
                             const struct path *paths, uint32_t count, uint64_t node_capacity,
                             uint64_t end, double ns_per_tick)
{
    const volatile struct method_event *events = (const volatile void *)&tree->nodes[node_capacity];
    uint64_t position = (uint64_t)STORE_SQL(
        "SELECT stored_events FROM spool_trees WHERE tree_id = ?", INT(tree_id));
    for (; position < end; position++) {
        uint64_t index = events[position].node;
        if (!index || index >= count)
            break;
        double start_ticks = (double)(int64_t)(events[position].start_tick - tree->anchor_tick);
        double ticks = (double)(int64_t)(events[position].end_tick - events[position].start_tick);
        if (paths[index].method_id)
            STORE_SQL("INSERT INTO method_events VALUES (?, ?, ?)", INT(path_id(tree_id, index)),
                      INT(tree->anchor_ns + (uint64_t)whole_ns(start_ticks * ns_per_tick)),
                      INT(whole_ns(ticks * ns_per_tick)));
        if (position % 65536 == 0)
            store.spool->session->collector_heartbeat++;
    }
    STORE_SQL("UPDATE spool_trees SET stored_events = ? WHERE tree_id = ?", INT(position),
              INT(tree_id));
    return position;
}

bool method_paths_store(int64_t tree_id, const volatile struct method_tree *tree, size_t size_bytes)
{
    uint64_t node_capacity = (uint64_t)tree->node_mask + 1;
    uint64_t event_capacity = tree->event_capacity;
    if (node_capacity < FEWEST_NODES || node_capacity > MOST_NODES ||
        METHOD_TREE_BYTES(node_capacity - 1, event_capacity) != size_bytes)
        return false;
    uint64_t first_spare = node_capacity - SPARE_NODES;
    uint64_t event_count = tree->event_count; /* first, so that their nodes are among those read */
    uint64_t node_count = tree->node_count;
    uint32_t count = (uint32_t)(node_count < first_spare ? node_count : first_spare);
    if (count < FIRST_FREE_NODE)
        return false;
    uint64_t rate = tree->ns_per_tick_q32;
    double ns_per_tick = rate ? (double)rate / (double)((uint64_t)1 << 32) : 1;

    SCOPED struct path *paths = allocate_zeroed(count, sizeof *paths);
    bool is_whole = read_paths(tree, paths, count, ns_per_tick);
    uint64_t last_tick = tree->last_tick;
    uint32_t open = tree->current;
    if (open >= first_spare)
        open = tree->nodes[first_spare].parent;
    if (open < count && last_tick && tree->alive_tick > last_tick)
        paths[open].measured_ns += (double)(tree->alive_tick - last_tick) * ns_per_tick;
    add_up(paths, count);
    mark_recursion(paths);
    store_paths(tree_id, paths, count);
    uint64_t stored_events =
        store_events(tree_id, tree, paths, count, node_capacity,
                     event_count < event_capacity ? event_count : event_capacity, ns_per_tick);

    uint64_t lost_calls = tree->untracked_calls;
    for (uint64_t index = first_spare; node_count > first_spare && index < node_capacity; index++)
        lost_calls += tree->nodes[index].calls;
    double cost_ns =
        ((double)tree->inner_cost + tree->outer_cost) * ns_per_tick / COST_UNITS_PER_TICK;
    STORE_SQL("UPDATE method_trees SET clock = ?, hook_cost_ns = ?, path_limit = ?, lost_calls = ?,"
              " lost_events = ? WHERE id = ?",
              TEXT(rate ? "tsc" : "counter"), INT_IF(tree->is_calibrated, whole_ns(cost_ns)),
              INT(node_capacity), INT(lost_calls & INT64_MAX),
              INT_IF(event_capacity, (event_count - stored_events) & INT64_MAX), INT(tree_id));
    return is_whole;
}
