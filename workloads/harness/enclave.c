/* The harness's ecalls. This enclave holds no secret, and trusts its host. */
#include "enclave_t.h"
#include "probes.h"
#include "slots.h"

int ecall_prepare(const struct bench_setup *setup)
{
    return slot_prepare(setup->thread, setup);
}

uint64_t ecall_loop(unsigned thread, const int *stop, uint64_t limit)
{
    return slot_loop(thread, stop, limit);
}

int ecall_run_once(unsigned thread)
{
    static const int stop = 1;
    return (int)slot_loop(thread, &stop, 1);
}

int ecall_clean_up(unsigned thread)
{
    return slot_clean_up(thread);
}

void ecall_error(unsigned thread, char *text, size_t size)
{
    strncpy(text, slot_error(thread), size - 1);
}

uint64_t ecall_next(uint64_t value)
{
    return value + 1;
}

uint64_t ecall_next_switchless(uint64_t value)
{
    return value + 1;
}

uint64_t ecall_copy_in(const uint8_t *data, size_t size, size_t step)
{
    return probe_read(data, size, step);
}

void ecall_copy_out(uint8_t *data, size_t size, size_t step, uint8_t value)
{
    probe_write(data, size, step, value);
}

int ecall_touch_heap(size_t size)
{
    uint8_t *memory = malloc(size);
    bool is_right = memory && probe_touch(memory, size);
    free(memory);
    return is_right;
}
