/* The bodies of the ecalls that outside modules time. The native runs use the same ones. */
#ifndef BENCH_PROBES_H
#define BENCH_PROBES_H

#include "bench.h"

/* The sum of the last byte and of every `step`th one before it. */
static inline uint64_t probe_read(const uint8_t *data, size_t size, size_t step)
{
    uint64_t sum = data[size - 1];
    for (size_t i = 0; i < size - 1; i += step)
        sum += data[i];
    return sum;
}

static inline void probe_write(uint8_t *data, size_t size, size_t step, uint8_t value)
{
    data[size - 1] = value;
    for (size_t i = 0; i < size - 1; i += step)
        data[i] = value;
}

static inline bool probe_touch(volatile uint8_t *memory, size_t size)
{
    enum { PAGE_BYTES = 4096 };
    size_t wrong = 0;
    for (size_t i = 0; i < size; i += PAGE_BYTES) {
        memory[i] = 1;
        wrong += memory[i] != 1;
    }
    return !wrong;
}

#endif
