/* Finds the symbols of a stripped binary in metrics-only mode, where no collector reads them. */
#pragma once

#include "base/mappings.h"

/* Maps the separate debug file of the binary at `path`. That takes a run of the collector, so it
 * gives no file once an enclave exists. Hold the process's lock. */
struct mapped_file debug_file_open(const char *path);
