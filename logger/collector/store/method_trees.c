/* The table `method_trees`. This follows the files of the threads' call trees, and decides when
 * each is stored. */
#include "base/machine.h"
#include "store/lanes.h"
#include "store/method_paths.h"

#include <sys/mman.h>
#include <unistd.h>

#define CHECK_INTERVAL_NS 50000000

/* The trees that may still change. Each is also a row of the scratch table spool_trees. */
static struct open_tree {
    uint32_t number;
    bool is_final; /* it is stored for good, so its file goes after the commit */
} * trees;
static size_t tree_count;
static uint64_t next_check_ns;

static char *file_name_of(const struct open_tree *tree)
{
    return formatted(METHOD_FILE_PREFIX "%u", tree->number);
}

static void follow(uint32_t number)
{
    trees = grown(trees, tree_count, sizeof *trees);
    trees[tree_count++] = (struct open_tree){number, false};
}

/* Takes up the trees that an earlier collector left open. */
static void resume_trees(void)
{
    tree_count = next_check_ns = 0;
    for (int64_t number = 0;
         (number = STORE_SQL("SELECT min(number) FROM spool_trees WHERE number > ?", INT(number)));)
        follow((uint32_t)number);
}

static bool add_tree(struct lane *lane, const struct event *event)
{
    uint32_t number = event->first;
    if (!lane->thread_id || !number)
        return false;
    int64_t id =
        STORE_INSERT("INSERT INTO method_trees (thread_id) VALUES (?)", INT(lane->thread_id));
    STORE_SQL("INSERT OR REPLACE INTO spool_trees VALUES (?, ?, 0)", INT(number), INT(id));
    follow(number);
    return true;
}

/* Notes that the thread still runs, so a function that hangs until it is killed gets its time. */
static void note_alive(const struct session_header *session, struct method_tree *tree)
{
    if (!tree->has_ended && !session->paused)
        tree->alive_tick = tree->ns_per_tick_q32 ? __builtin_ia32_rdtsc() : monotonic_ns();
}

static void visit(struct open_tree *open, bool is_awaited, bool is_last_turn)
{
    SCOPED char *name = file_name_of(open);
    open->is_final = is_last_turn || !spool_file_is_locked(store.spool, name);
    size_t size_bytes = 0;
    struct method_tree *tree = spool_map_file(store.spool, name, &size_bytes);
    bool has_header = tree && size_bytes > sizeof *tree;
    if (tree)
        madvise(tree, size_bytes, MADV_RANDOM);
    if (has_header && !open->is_final)
        note_alive(store.spool->session, tree);
    if (is_awaited || open->is_final) {
        int64_t id =
            STORE_SQL("SELECT tree_id FROM spool_trees WHERE number = ?", INT(open->number));
        if (!(has_header && method_paths_store(id, tree, size_bytes)) && open->is_final)
            store.unreadable_events++; /* how much it held is unknown */
    }
    if (open->is_final)
        STORE_SQL("DELETE FROM spool_trees WHERE number = ?", INT(open->number));
    if (tree)
        munmap(tree, size_bytes);
}

/* Stores the trees whose threads have ended, and the others too if someone waits for the trace. */
static void store_trees(bool is_last_turn, bool is_awaited)
{
    const struct session_header *session = store.spool->session;
    if (!tree_count || (!is_awaited && monotonic_ns() < next_check_ns))
        return;
    for (size_t i = 0; i < tree_count; i++) {
        visit(&trees[i], is_awaited, is_last_turn);
        store.spool->session->collector_heartbeat++;
    }
    next_check_ns = monotonic_ns() + CHECK_INTERVAL_NS;
    uint64_t counted_ns = session->counter_ns - session->counter_start_ns;
    if (session->counter_start_ns && is_awaited)
        STORE_SQL("INSERT OR REPLACE INTO meta VALUES ('counter_ns', ?), ('counter_stalled_ns', ?)",
                  INT(counted_ns), INT(session->counter_stalled_ns));
}

static void discard_stored(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree_count; i++) {
        if (!trees[i].is_final) {
            trees[kept++] = trees[i];
        } else if (!store.spool->is_read_only) {
            SCOPED char *name = file_name_of(&trees[i]);
            unlinkat(store.spool->folder, name, 0);
        }
    }
    tree_count = kept;
}

REGISTER_TABLE(
        .handlers[RECORD_METHOD_TREE] = add_tree,
        .create_scratch =
            "CREATE TABLE spool_trees (number INTEGER PRIMARY KEY, tree_id UNIQUE, stored_events)",
        .drop_scratch = "DROP TABLE IF EXISTS spool_trees", .open = resume_trees,
        .caught_up = store_trees, .after_commit = discard_stored)
