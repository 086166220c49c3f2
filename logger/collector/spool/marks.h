/* Marks from outside the program. Each goes through the spool, in a lane of its own, so it never
 * waits for the database. */
#pragma once

#include "spool/spool.h"

/* Begins the phase, pauses or resumes. On failure it returns false, with errno set. */
bool mark_write(const struct spool *spool, enum mark_kind kind, const char *name);
