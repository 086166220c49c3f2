/* The link to the collector and its spool. A forked child inherits it. */
#pragma once

#include "base/compiler.h"
#include "closing.h"
#include "spool_format.h"

#include <stdbool.h>
#include <stddef.h>

/* It is NULL unless a recording was joined. */
extern INTERNAL struct session_header *_Atomic session;

/* Calls are recorded while this points at 0. */
extern INTERNAL const _Atomic uint32_t *_Atomic session_hold;

/* Make the first call before main, because the logger's own path may be relative. */
const char *session_collector_path(void);

/* Starts the collector or finds it running. If that fails, it says why on stderr. */
bool session_join(void);

/* Opens a file of the spool. Returns a descriptor, or -errno. */
int session_open_file(const char *name, int flags);

/* Writes it all or returns -errno, and never raises SIGXFSZ. */
long session_write_file(int file, const void *bytes, size_t size_bytes, uint64_t offset);

/* Tells the user, once per recording, and makes `session_may_try_disk` false for a moment. */
void session_report_disk_error(long negative_errno);
bool session_may_try_disk(void);

void session_count_lost_event(void);

/* This process records no further call, whatever the others of the recording do. */
void session_stop_recording(void);

/* Waits until the collector has stored everything. */
void session_leave(void);
