/* Writes to a file of our own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes it all or returns -errno, and never raises SIGXFSZ. */
long file_write(int file, const void *bytes, size_t size_bytes, uint64_t offset);
