/* The rows of processes and threads. Each function makes its row if need be, and returns its id,
 * or 0 if the catalog lacks the entry. */
#ifndef SGXPERF_PROCESS_ROWS_H
#define SGXPERF_PROCESS_ROWS_H

#include "store.h"

int64_t process_row(struct store *store, uint32_t entry);

/* The simulation library has no version of its own, but comes with the SDK that built the enclave.
 */
void process_row_note_enclave_sdk(struct store *store, int64_t process_id,
                                  const struct symbols *image);

int64_t thread_row(struct store *store, uint32_t process_entry, uint32_t serial,
                   const struct thread_payload *facts, uint64_t time_ns);

/* Which row an entry became. It is committed, so that a later store does not make a second. */
int64_t row_recall(struct store *store, uint64_t key);
int64_t row_remember(struct store *store, uint64_t key, int64_t row_id);

/* What any process measured counts as measured; its calls say so one by one. */
void measurement_row_note(struct store *store, const char *topic, const char *method,
                          const char *reason);

#endif
