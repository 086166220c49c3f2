/* liblogger.so has this in the place of wse/. */
#include "estimator.h"

void *estimator_interpose(const char *name, void *next)
{
    (void)name;
    return next;
}

void estimator_enclave_created(const struct enclave_entry *facts, uint32_t entry)
{
    (void)facts, (void)entry;
}

void estimator_prepare_thread(void)
{
}

void estimator_follow_phase(void)
{
}

bool estimator_hides_vdso(uintptr_t caller)
{
    (void)caller;
    return false;
}
