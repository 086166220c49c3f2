/* Starts a helper that the program cannot notice: no SIGCHLD, and no child for wait() to find. */
#ifndef SGXPERF_SPAWN_H
#define SGXPERF_SPAWN_H

/* Returns a socket joined to the helper's standard input, or -errno. Block all signals first. */
int spawn_unnoticed(const char *const *command);

#endif
