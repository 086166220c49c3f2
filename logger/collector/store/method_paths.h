/* The tables `method_paths` and `method_events`. This turns a call tree into their rows, and takes
 * the hooks' cost out of its times. */
#pragma once

#include "method_tree.h"
#include "store/table.h"

/* Replaces what was stored of this tree before. Its thread may still be writing. Returns false if
 * the tree makes no sense. */
bool method_paths_store(int64_t tree_id, const volatile struct method_tree *tree,
                        size_t size_bytes);
