/* Writes what a running recording holds as an ordinary trace. The program is not paused. */
#pragma once

#include "spool/window.h"

struct snapshot_cause {
    const char *name;       /* "request", "slow" or "failed" */
    uint64_t call_start_ns; /* these are 0 for a request */
    uint64_t call_duration_ns;
};

/* Call it with the gate locked, and with all before the window's end stored. It unlocks the gate.
 * `path` must not exist. Returns an exit status, after saying on stderr what failed. */
int snapshot_write(struct spool *spool, const struct window *window, struct snapshot_cause cause,
                   const char *path);
