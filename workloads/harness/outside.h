/* For the host, and for modules whose loop runs there because they time the way in. */
#ifndef BENCH_OUTSIDE_H
#define BENCH_OUTSIDE_H

#include <sgx_urts.h>

#include "bench.h"
#include "enclave_u.h"

extern const char *bench_enclave_file;
extern sgx_enclave_id_t bench_enclave; /* 0 for a module that creates its own */

/* Ends a phase of the operation, which began when the previous one ended. */
void bench_end_phase(unsigned number, const char *name);

/* Says why the case failed, and ends the program. */
__attribute__((format(printf, 1, 2))) _Noreturn void bench_fail(const char *format, ...);

#define BENCH_CHECK(call) bench_check((call), #call)

static inline void bench_check(sgx_status_t status, const char *call)
{
    if (status != SGX_SUCCESS)
        bench_fail("%.*s failed with SGX status 0x%04x", (int)strcspn(call, "("), call,
                   (unsigned)status);
}

#endif
