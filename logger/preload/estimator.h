/* Where the working-set estimator joins the logger. libwse.so is the logger plus wse/, which
 * defines these; in liblogger.so they do nothing. None is on the path of an ordinary call. */
#ifndef SGXPERF_ESTIMATOR_H
#define SGXPERF_ESTIMATOR_H

#include "spool_format.h"

#include <stdbool.h>

/* What a hook is to call in place of `next`, the hidden definition of `name`. */
void *estimator_interpose(const char *name, void *next);

void estimator_enclave_created(const struct enclave_entry *facts, uint32_t entry);

/* Readies the calling thread to run enclave code. */
void estimator_prepare_thread(void);

/* Begins a window, if the session has begun a phase. */
void estimator_follow_phase(void);

/* Whether the code at `caller`, which asks where the vDSO is, must not find it. */
bool estimator_hides_vdso(uintptr_t caller);

#endif
