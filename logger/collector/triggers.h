/* Takes a snapshot when a call is slow or fails. The collector looks for such calls in the rolling
 * lanes, so the hooks pay nothing for it. */
#pragma once

#include "spool/spool.h"

/* Returns the path of the next snapshot, or NULL if as many exist as are allowed. Free it. */
char *triggers_next_path(const struct spool *spool);

/* Looks at the calls that have returned since the last look. The store must be open. Returns false
 * if there is nothing to look for. */
bool triggers_look(struct spool *spool);

/* Waits for the snapshots that are being written. The gate must not be locked. */
void triggers_wait(void);

/* Call it before the store is closed. */
void triggers_close(void);
