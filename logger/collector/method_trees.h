/* Follows the files of the threads' call trees, and decides when each is stored. */
#ifndef SGXPERF_METHOD_TREES_H
#define SGXPERF_METHOD_TREES_H

#include "store.h"

/* A tree that may still change. Each is a row of spool_trees too. */
struct open_tree {
    uint32_t number;
    bool is_final; /* stored for good; its file goes once that is committed */
};

/* Takes up the trees that an earlier store left open. */
void method_trees_open(struct store *store);

bool method_trees_add(struct store *store, uint32_t number, int64_t thread_id);

/* Stores the trees whose threads have ended. The others too, if someone waits to read the trace. */
void method_trees_store(struct store *store, bool is_last_turn);

/* After the commit. */
void method_trees_discard_stored(struct store *store);

#endif
