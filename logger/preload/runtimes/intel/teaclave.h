/* Teaclave's standard library has its own synchronisation ocalls. They are linked into the program
 * and cannot be shadowed, so they are recognised by their bridges' names. */
#pragma once

#include "spool_format.h"

/* Returns SYNC_UNNAMED for any other ocall, and for a name that is NULL. */
enum sync_hook teaclave_sync_kind(const char *ocall_name);

void teaclave_note_sync(enum sync_hook kind, const void *marshalled);
