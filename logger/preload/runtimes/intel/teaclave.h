/* Teaclave's standard library has its own synchronisation ocalls. They are linked into the program
 * and cannot be shadowed, so they are recognised by their bridges' names. */
#pragma once

#include "spool_format.h"

/* Sets the kinds of those `bridges` that match. They lie in the file at `path`. */
void teaclave_mark_sync_ocalls(const char *path, const struct code_address *bridges,
                               enum sync_hook *kinds, uint32_t count);

void teaclave_note_sync(enum sync_hook kind, const void *marshalled);
