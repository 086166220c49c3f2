#include "method_trees.h"

#include "memory.h"
#include "method_rows.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK_INTERVAL_NS 50000000

static char *file_name_of(const struct open_tree *tree)
{
    return formatted(METHOD_FILE_PREFIX "%u", tree->number);
}

static void follow(struct store *store, uint32_t number)
{
    store->trees = grown(store->trees, store->tree_count, sizeof *store->trees);
    store->trees[store->tree_count++] = (struct open_tree){number, false};
}

void method_trees_open(struct store *store)
{
    for (int64_t number = 0;
         (number = SQL(&store->database, "SELECT min(number) FROM spool_trees WHERE number > ?",
                       INT(number)));)
        follow(store, (uint32_t)number);
    /* Whoever opens a store wants to see everything. */
    store->flushes_seen = store->spool->session->flushes_requested - 1;
}

bool method_trees_add(struct store *store, uint32_t number, int64_t thread_id)
{
    if (!thread_id || !number)
        return false;
    struct database *database = &store->database;
    int64_t id = SQL(database, "INSERT INTO method_trees (thread_id) VALUES (?) RETURNING id",
                     INT(thread_id));
    SQL(database, "INSERT OR REPLACE INTO spool_trees VALUES (?, ?, 0)", INT(number), INT(id));
    follow(store, number);
    return true;
}

/* NULL unless the file is as large as its header says. */
static struct method_tree *map_tree(const struct spool *spool, const char *name, size_t *size_bytes)
{
    int file = openat(spool->folder, name, spool->is_read_only ? O_RDONLY : O_RDWR);
    if (file < 0)
        return NULL;
    struct stat status;
    struct method_tree *tree = MAP_FAILED;
    if (fstat(file, &status) == 0 && (size_t)status.st_size > sizeof *tree) {
        *size_bytes = (size_t)status.st_size;
        tree = mmap(NULL, *size_bytes, PROT_READ | PROT_WRITE,
                    spool->is_read_only ? MAP_PRIVATE : MAP_SHARED, file, 0);
    }
    close(file);
    if (tree != MAP_FAILED)
        madvise(tree, *size_bytes, MADV_RANDOM);
    return tree == MAP_FAILED ? NULL : tree;
}

/* So a function that hangs until it is killed still gets its time. */
static void note_alive(const struct session_header *session, struct method_tree *tree)
{
    if (!tree->has_ended && !session->paused)
        tree->alive_tick = tree->ns_per_tick_q32 ? __builtin_ia32_rdtsc() : monotonic_ns();
}

static void visit(struct store *store, struct open_tree *open, bool is_wanted, bool is_last_turn)
{
    SCOPED char *name = file_name_of(open);
    open->is_final = is_last_turn || !spool_file_is_locked(store->spool, name);
    size_t size_bytes = 0;
    struct method_tree *tree = map_tree(store->spool, name, &size_bytes);
    if (tree && !open->is_final)
        note_alive(store->spool->session, tree);
    if (is_wanted || open->is_final) {
        int64_t id = SQL(&store->database, "SELECT tree_id FROM spool_trees WHERE number = ?",
                         INT(open->number));
        if (!(tree && method_rows_store(store, id, tree, size_bytes)) && open->is_final)
            store->unreadable_events++; /* how much it held is unknown */
    }
    if (open->is_final)
        SQL(&store->database, "DELETE FROM spool_trees WHERE number = ?", INT(open->number));
    if (tree)
        munmap(tree, size_bytes);
}

void method_trees_store(struct store *store, bool is_last_turn)
{
    const struct session_header *session = store->spool->session;
    bool is_wanted = is_last_turn || store->trees_are_wanted;
    if (!store->tree_count || (!is_wanted && monotonic_ns() < store->next_tree_check_ns))
        return;
    for (size_t i = 0; i < store->tree_count; i++) {
        visit(store, &store->trees[i], is_wanted, is_last_turn);
        store->spool->session->collector_heartbeat++;
    }
    store->next_tree_check_ns = monotonic_ns() + CHECK_INTERVAL_NS;
    uint64_t counted_ns = session->counter_ns - session->counter_start_ns;
    if (session->counter_start_ns && is_wanted)
        SQL(&store->database,
            "INSERT OR REPLACE INTO meta VALUES ('counter_ns', ?), ('counter_stalled_ns', ?)",
            INT(counted_ns), INT(session->counter_stalled_ns));
}

void method_trees_discard_stored(struct store *store)
{
    size_t kept = 0;
    for (size_t i = 0; i < store->tree_count; i++) {
        if (!store->trees[i].is_final) {
            store->trees[kept++] = store->trees[i];
        } else if (!store->spool->is_read_only) {
            SCOPED char *name = file_name_of(&store->trees[i]);
            unlinkat(store->spool->folder, name, 0);
        }
    }
    store->tree_count = kept;
}
