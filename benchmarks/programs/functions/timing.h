/* Runs "ROUNDS STEPS" in batches, and prints a round's time in the median batch. */
#ifndef BENCHMARK_TIMING_H
#define BENCHMARK_TIMING_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define UNPROFILED __attribute__((no_instrument_function))

enum { BATCHES = 200 };

static UNPROFILED int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static UNPROFILED int time_batches(int count, char **words, uint64_t (*run)(uint64_t, uint64_t))
{
    if (count != 3)
        return 2;
    uint64_t rounds = strtoull(words[1], NULL, 10) / BATCHES;
    double times_ns[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        run(rounds, strtoull(words[2], NULL, 10));
        clock_gettime(CLOCK_MONOTONIC, &end);
        times_ns[i] =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
    }
    qsort(times_ns, BATCHES, sizeof *times_ns, compare);
    printf("%.2f\n", times_ns[BATCHES / 2] / (double)rounds);
    return 0;
}

#endif
