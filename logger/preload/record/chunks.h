/* Finds the next chunk for a lane: a free one or, in a full rolling recording, an old one. */
#pragma once

#include "spool_format.h"

/* Returns the address of a chunk, or -errno. `window` is as for `spool_file_view`. */
long chunk_view(uint32_t chunk, char **window);

/* Makes a chunk the lane's spare one, unless it has one. Returns its address, or -errno. */
long chunk_take_spare(struct shared_lane *lane, char **window);
