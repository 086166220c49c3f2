/* Teaclave's standard library has its own synchronisation ocalls. They are linked into the program
 * and cannot be shadowed, so they are recognised by their bridges' names. */
#ifndef SGXPERF_TEACLAVE_H
#define SGXPERF_TEACLAVE_H

#include "ocall_stubs.h"

/* `bridges` lie in the file at `path`; sets `teaclave_sync` in the stubs of those that match. */
void teaclave_mark_sync_ocalls(const char *path, const struct code_address *bridges,
                               struct ocall_stub *stubs, uint32_t count);

void teaclave_note_sync(enum sync_hook kind, const void *marshalled);

#endif
