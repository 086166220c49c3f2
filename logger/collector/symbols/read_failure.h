/* Tells a file that is gone from one that could not be read just now. The first has no names. The
 * second has, so what was made of it must not be kept. */
#pragma once

typedef void read_failure_handler(const char *path, int error);
void read_failure_set_handler(read_failure_handler *handler);

/* Call this when a system call on `path` has failed. */
void read_failure_after_system_call(const char *path);

/* Call this when a library has found nothing in `path`. Clear errno before calling the library. */
void read_failure_after_library(const char *path);
