/* One spell of storing a spool's records in its trace.
 *
 * How far each lane was read is committed with the rows, in tables named spool_*, which go when the
 * trace is finished. So a store can be dropped at any moment, and the next goes on exactly there.
 */
#ifndef SGXPERF_STORE_H
#define SGXPERF_STORE_H

#include "call_rows.h"
#include "database.h"
#include "lane_reader.h"
#include "spool.h"

struct module {
    char *path;
    struct file_stamp stamp;
    struct symbols *symbols; /* NULL if the file is gone or has changed */
};

struct store {
    struct spool *spool;
    struct database database;
    struct call_rows calls;
    bool was_finished_before;
    uint64_t unreadable_events;

    struct lane_reader *lanes; /* those that may still grow */
    size_t lane_count;
    uint32_t highest_lane;

    /* What catalog entries became; all can be found again in the database or the catalog. */
    struct id_map enclaves;
    struct id_map sites;
    struct id_map functions;
    struct id_map images;
    struct id_map named_tables;
    struct id_map named_functions;
    struct id_map module_positions;
    struct id_map epc_enclaves;
    int64_t tied_enclave_count; /* -1 once there is a new EPC enclave to tie */
    struct module *modules;
    size_t module_count;

    struct thread_name {
        int64_t process_id;
        uint32_t tid;
        char name[THREAD_NAME_BYTES + 1];
    } * new_names;
    size_t new_name_count;

    struct open_tree *trees; /* method_trees.h */
    size_t tree_count;
    struct id_map places;
    uint64_t next_tree_check_ns;
    bool trees_are_wanted; /* someone waits to read the trace */
    uint32_t flushes_seen;
};

/* A figure from the catalog, unless it is impossible: that counts as an unreadable event. */
static inline uint64_t possible_or(struct store *store, uint64_t figure, uint64_t otherwise)
{
    store->unreadable_events += !is_possible(figure);
    return is_possible(figure) ? figure : otherwise;
}

/* Check `database` for failure after each of these. */
struct store *store_open(struct spool *spool, const char *trace_path);

/* Stores and commits every record made before now. */
void store_catch_up(struct store *store);

/* The last catch-up, when no writer is left. */
void store_finish(struct store *store);

void store_close(struct store *store);

#endif
