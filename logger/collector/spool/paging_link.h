/* The collector's link to sgxperf-paging, which adds the kernel's paging events to the spool.
 *
 * The collector sends the trace's path. The recorder puts its source, or why it has none, into the
 * session's header, and answers with a byte. Then it answers each further byte once its lane holds
 * every event so far. */
#pragma once

#include "spool/spool.h"

/* `wanted` is a source's name, "auto", or '@' and the socket of a recorder that is running. When
 * this returns the probes are attached, or the session's header says why not. */
void paging_link_open(struct spool *spool, const char *wanted);

/* Does nothing without a link. */
void paging_link_flush(const struct spool *spool);

/* Once no program is recording, this ends the recorder, and with it the probes. */
void paging_link_close(void);
