/* Starts a helper that the program cannot notice: no SIGCHLD, and no child for wait() to find. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A program that adopts orphans, as a container's first process does, would notice a daemon. */
bool spawn_program_adopts_orphans(void);

/* Returns a socket joined to the helper's standard input, or -errno. Hold the process's lock. */
int spawn_unnoticed(const char *const *command, bool helper_stays);

/* `call` is SYS_sendto or SYS_recvfrom. Returns how many bytes moved before an end or a failure. */
size_t spawn_transfer(long call, int channel, const void *bytes, size_t size_bytes);

/* Closes the socket, and waits for a helper that does not stay. Returns -errno if it never ran. */
long spawn_finish(int channel);
