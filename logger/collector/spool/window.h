/* A copy in memory of a rolling recording's lanes, as they were at one moment. Copying is a hundred
 * times faster than making rows, so the program can run on and overwrite the lanes meanwhile. */
#pragma once

#include "spool/lane_reader.h"

struct window {
    uint64_t start_ns; /* no later record was dropped; 0 if none was at all */
    uint64_t end_ns;
    struct lane_reader *lanes; /* a lane's slots are freed when it is closed */
    size_t lane_count;
};

/* The window of an ordinary recording has no lanes. With an `end_ns` of 0, it ends now. */
struct window window_copy(const struct spool *spool, uint64_t end_ns);
