/* Watches ranges of memory: closes their pages, and records and opens each one that is touched.
 * Hold `watch_lock` for all but `watch_is_active`. */
#pragma once

#include "base/lock.h"
#include "range.h"
#include "spool_format.h"
#include "window_cause.h"

/* Its holder touches no watched page, so the handler of faults can take it. */
extern struct lock watch_lock;

bool watch_is_active(void);
bool watch_overlaps(uintptr_t start, size_t size_bytes);

/* If it cannot, it says why on stderr and in the trace. The range is whole pages. */
bool watch_begin(const struct enclave_entry *facts, uint32_t entry, bool is_registered);
void watch_record_end(uint32_t entry, enum window_cause cause);

void watch_end(uint64_t id, bool is_registered);

/* Ends every watch and records nothing: the enclaves are the parent's. */
void watch_abandon_after_fork(void);

/* Begins a new window in each range whose window began before `start_ns`. */
void watch_begin_window(enum window_cause cause, uint64_t start_ns);

/* Says on stderr how many pages each range has touched. */
void watch_print(void);

/* Returns false if the fault is the program's own. */
bool watch_take_fault(uintptr_t address);

/* Follows the program's own mprotect, mmap or munmap. */
#define UNMAPPED (-1)
void watch_note_permissions(uintptr_t start, size_t size_bytes, int protection);
