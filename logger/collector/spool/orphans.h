/* Frees the lanes of processes that have ended without doing so, as any does that has threads. */
#pragma once

#include "spool/spool.h"

/* Says whether an owner of lanes has certainly ended. It had begun by `known_ns`. */
bool owner_is_gone(const struct spool *spool, uint32_t owner, uint64_t known_ns);

void orphans_free(const struct spool *spool);
