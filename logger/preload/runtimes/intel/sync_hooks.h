/* Turns the runtime's synchronisation ocalls into sleep and wake events. */
#pragma once

#include "spool_format.h"

/* `type` is RECORD_SLEEP or RECORD_WAKE. */
void sync_note(enum record_type type, enum sync_hook hook, uint64_t tcs_address);
