/* Starts a helper that the program cannot notice: no SIGCHLD, and no child for wait() to find. */
#ifndef SGXPERF_SPAWN_H
#define SGXPERF_SPAWN_H

#include <stdbool.h>

/* Such a program, a container's first process for one, would be given a daemon as a child. */
bool spawn_program_adopts_orphans(void);

/* Returns a socket joined to the helper's standard input, or -errno. Hold the process's lock. */
int spawn_unnoticed(const char *const *command, bool helper_stays);

/* Closes the socket, and waits for a helper that does not stay. -errno if it never started. */
long spawn_finish(int channel);

#endif
