#include "method_rows.h"

#include "code_rows.h"
#include "enclave_rows.h"
#include "memory.h"
#include "symbols.h"

#define LONGEST_NS 1e18 /* keeps what a wild store left in a tree within a column */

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

static int64_t method_row(struct store *store, int64_t image_id, const struct module *module,
                          uint64_t address)
{
    const char *path = module && module->path[0] ? module->path : "?";
    const struct symbols *symbols = module ? module->symbols : NULL;
    const struct symbol *symbol = symbols ? symbols_around(symbols, address) : NULL;
    SCOPED char *name = symbol ? symbols_readable_name(symbol) : NULL;
    int64_t id = SQL(&store->database,
                     "SELECT id FROM methods WHERE module = ? AND address = ? AND image_id IS ?"
                     " AND name IS ?",
                     TEXT(path), INT(address), INT_OR_NULL(image_id), TEXT(name));
    if (id)
        return id;
    int line = 0;
    SCOPED char *file = symbols ? symbols_source_line(symbols, address, &line) : NULL;
    return SQL(&store->database, "INSERT INTO methods VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
               INT_OR_NULL(image_id), TEXT(path), INT(address), TEXT(name), TEXT(file),
               INT_OR_NULL(line));
}

/* A method's id or, as the detail, an ecall's or ocall's. Neither if it is not to be shown. */
static struct id_pair name_place(struct store *store, uint64_t place)
{
    uint64_t kind = place >> PLACE_KIND_SHIFT;
    uint32_t entry = place >> 32 & PLACE_ENTRY_MASK;
    uint32_t detail = (uint32_t)place;
    if (kind == PLACE_HOST_FUNCTION) {
        const struct module *module = module_of(store, entry);
        uint64_t address =
            module && module->symbols ? symbols_address_of_offset(module->symbols, detail) : detail;
        return (struct id_pair){method_row(store, 0, module, address), 0};
    }
    int64_t image_id =
        kind != PLACE_NONE && kind < PLACE_OURS ? enclave_row(store, entry).detail : 0;
    if (!image_id)
        return (struct id_pair){0};
    if (kind == PLACE_ENCLAVE_FUNCTION)
        return (struct id_pair){
            method_row(store, image_id, module_of_enclave(store, entry), detail), 0};
    return (struct id_pair){0, function_row(store, image_id, kind == PLACE_OCALL, (int32_t)detail)};
}

static struct id_pair row_of_place(struct store *store, uint64_t place)
{
    const struct id_pair *known = id_map_find(&store->places, place);
    return known ? *known : id_map_add(&store->places, place, name_place(store, place));
}

static int64_t whole_ns(double time_ns)
{
    return time_ns > 0 && time_ns < LONGEST_NS ? (int64_t)(time_ns + 0.5) : 0;
}

/* False if a path has lost its parent. */
static bool read_paths(struct store *store, const volatile struct method_tree *tree,
                       struct path *paths, uint32_t count, double ns_per_tick)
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
        struct id_pair row = row_of_place(store, place);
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

/* How many open paths each function has, found by its id. The count lies in the map's own slot. */
static int64_t *open_count(struct id_map *counts, const struct path *path)
{
    uint64_t key = (uint64_t)(path->method_id ? 2 * path->method_id : 2 * path->function_id + 1);
    if (!id_map_find(counts, key))
        id_map_add(counts, key, (struct id_pair){0});
    return (int64_t *)&id_map_find(counts, key)->id;
}

/* Depth first, without recursion of our own: a tree can be as deep as it is large. */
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
    free(counts.slots);
}

static int64_t path_id(int64_t tree_id, uint64_t index)
{
    return index ? tree_id * MOST_NODES + (int64_t)index : 0;
}

static void store_paths(struct database *database, int64_t tree_id, const struct path *paths,
                        uint32_t count)
{
    SQL(database, "DELETE FROM method_paths WHERE id BETWEEN ? AND ?", INT(path_id(tree_id, 1)),
        INT(path_id(tree_id, MOST_NODES - 1)));
    for (uint32_t index = FIRST_FREE_NODE; index < count; index++) {
        const struct path *path = &paths[index];
        if (path->is_kept)
            SQL(database, "INSERT INTO method_paths VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                INT(path_id(tree_id, index)), INT(tree_id),
                INT_OR_NULL(path_id(tree_id, path->parent)), INT_OR_NULL(path->method_id),
                INT_OR_NULL(path->function_id), INT(path->calls), INT(path->own_ns),
                INT(path->total_ns), INT(whole_ns(path->measured_ns) - path->own_ns),
                INT(path->is_recursive));
    }
}

/* Goes on from the last event stored, and stops at one that is still being written. */
static uint64_t store_events(struct store *store, int64_t tree_id,
                             const volatile struct method_tree *tree, const struct path *paths,
                             uint32_t count, uint64_t node_capacity, uint64_t end,
                             double ns_per_tick)
{
    const volatile struct method_event *events = (const volatile void *)&tree->nodes[node_capacity];
    uint64_t position = (uint64_t)SQL(
        &store->database, "SELECT stored_events FROM spool_trees WHERE tree_id = ?", INT(tree_id));
    for (; position < end; position++) {
        uint64_t index = events[position].node;
        if (!index || index >= count)
            break;
        double start_ticks = (double)(int64_t)(events[position].start_tick - tree->anchor_tick);
        double ticks = (double)(int64_t)(events[position].end_tick - events[position].start_tick);
        if (paths[index].method_id)
            SQL(&store->database, "INSERT INTO method_events VALUES (?, ?, ?)",
                INT(path_id(tree_id, index)),
                INT(tree->anchor_ns + (uint64_t)whole_ns(start_ticks * ns_per_tick)),
                INT(whole_ns(ticks * ns_per_tick)));
        if (position % 65536 == 0)
            store->spool->session->collector_heartbeat++;
    }
    SQL(&store->database, "UPDATE spool_trees SET stored_events = ? WHERE tree_id = ?",
        INT(position), INT(tree_id));
    return position;
}

bool method_rows_store(struct store *store, int64_t tree_id,
                       const volatile struct method_tree *tree, size_t size_bytes)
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
    bool is_whole = read_paths(store, tree, paths, count, ns_per_tick);
    uint64_t last_tick = tree->last_tick;
    uint32_t open = tree->current;
    if (open >= first_spare)
        open = tree->nodes[first_spare].parent;
    if (open < count && last_tick && tree->alive_tick > last_tick)
        paths[open].measured_ns += (double)(tree->alive_tick - last_tick) * ns_per_tick;
    add_up(paths, count);
    mark_recursion(paths);
    store_paths(&store->database, tree_id, paths, count);
    uint64_t stored_events =
        store_events(store, tree_id, tree, paths, count, node_capacity,
                     event_count < event_capacity ? event_count : event_capacity, ns_per_tick);

    uint64_t lost_calls = tree->untracked_calls;
    for (uint64_t index = first_spare; node_count > first_spare && index < node_capacity; index++)
        lost_calls += tree->nodes[index].calls;
    double cost_ns =
        ((double)tree->inner_cost + tree->outer_cost) * ns_per_tick / COST_UNITS_PER_TICK;
    SQL(&store->database,
        "UPDATE method_trees SET clock = ?, hook_cost_ns = ?, path_limit = ?, lost_calls = ?,"
        " lost_events = ? WHERE id = ?",
        TEXT(rate ? "tsc" : "counter"), INT_IF(tree->is_calibrated, whole_ns(cost_ns)),
        INT(node_capacity), INT(lost_calls & INT64_MAX),
        INT_IF(event_capacity, (event_count - stored_events) & INT64_MAX), INT(tree_id));
    return is_whole;
}
