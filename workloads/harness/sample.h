/* One side of a case, and one timed run of it. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "bench.h"

struct method {
    uint64_t warm_up_ns;
    uint64_t duration_ns;
    uint64_t iterations; /* for each thread, in place of the duration; or 0 */
    unsigned threads;
};

struct side {
    const char *name;
    enum { RUNS_ON_HOST, LOOPS_INSIDE, ENTERS_EACH_TIME } way;
    bool uses_enclave;
};

/* Writes to `sgxperf bench`. That is not stdout, where a module or a runtime may print. */
__attribute__((format(printf, 1, 2))) void bench_report(const char *format, ...);

void side_prepare(const struct side *side, struct bench_setup setup);
/* Warms up, measures, and reports the phases, each thread's count, and the sample. */
void side_sample(const struct side *side, const struct method *method);
void side_clean_up(const struct side *side, unsigned threads);

#endif
