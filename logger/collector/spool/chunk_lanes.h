/* The logger's lanes, whose segments are chunks. */
#pragma once

#include "spool/lane_reader.h"

/* Begins at the lane's oldest chunk. `number` is the lane's position in the session. */
struct lane_reader chunk_lane_reader(const struct spool *spool, uint32_t number);

/* A rolling lane's writers may take a chunk that is being read. If this returns true, they did so,
 * and nothing read since the last call can be trusted. The reader then begins again. */
bool chunk_lane_was_overtaken(struct lane_reader *lane, const struct spool *spool);

/* Returns how much more the lane's writers can have written without asking for room. */
uint64_t chunk_lane_unread_bytes(const struct lane_reader *lane, const struct spool *spool);
