/* Stops an ordinary recording before it passes its size or takes the last of the disk.
 *
 * The program may outrun the collector, so the collector does not watch and then say stop. It
 * grants the logger as much room as is safe, and the logger stops when it has used that. */
#pragma once

#include "spool/spool.h"

/* Fills in the limits of a session that is to begin. It may lower `keep_last_bytes`. */
void budget_begin(struct session_header *settings, const char *trace_path);

/* Call it between the turns of an open store. */
void budget_renew(const struct spool *spool);

/* Says whether there is room for one more file of this size beside the trace. */
bool budget_allows_file(const struct spool *spool, uint64_t size_bytes);
