/* Turns a call tree into rows: names its functions, and takes the hooks' cost out of its times. */
#ifndef SGXPERF_METHOD_ROWS_H
#define SGXPERF_METHOD_ROWS_H

#include "method_tree.h"
#include "store.h"

/* Replaces what was stored of this tree before. Its thread may still be writing. False if the
 * tree makes no sense. */
bool method_rows_store(struct store *store, int64_t tree_id,
                       const volatile struct method_tree *tree, size_t size_bytes);

#endif
