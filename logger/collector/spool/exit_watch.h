/* Sees processes end that pass no hook of the logger's, as Go's do with their raw exit_group,
 * and as all do that are killed.
 *
 * Only the kernel can tell such an exit from a kill. From Linux 6.15 it tells whoever has watched
 * the process; before that, only until the process's parent has waited for it. */
#pragma once

#include "spool_format.h"

struct seen_exit {
    uint32_t pid;
    int status; /* -1 unless it is known to have exited */
    int signal; /* 0 unless it is known to have died of one */
    uint64_t time_ns;
};

/* Only a collector that runs beside the program starts this. Elsewhere the rest does nothing. */
void exit_watch_start(void);

/* Takes the pid that a process gave for itself, and watches it if it is a recording process's. */
void exit_watch_add(uint32_t pid);

/* A process may end before any of its records is read, so it is watched from when it joins. The
 * first is called for it, and waits a moment for the running collector to call the second. */
void exit_watch_announce(struct session_header *session, int channel);
void exit_watch_answer(struct session_header *session);

/* Waits for the end of the watched processes that have begun to die. */
void exit_watch_settle(bool (*is_of_interest)(uint32_t pid));

/* Takes an end from before `until_ns`, or returns false. */
bool exit_watch_take(uint64_t until_ns, struct seen_exit *seen);
