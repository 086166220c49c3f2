//! summary = "An enclave's life, phase by phase; natively, that of a mapping as large as its heap"
//! loop = "own"
//! heap = "heap"
//! parameters.heap = { default = ["1M", "16M", "64M"], least = "1M", most = "4096G" }
#include <sys/mman.h>

#include "outside.h"
#include "probes.h"

/* The allocator needs some of the heap for itself. */
enum { UNTOUCHED_BYTES = 256 * 1024 };

struct state {
    size_t size;
    bool uses_enclave;
};

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    *state = (struct state){bench_number(setup, "heap"), setup->uses_enclave};
    return NULL;
}

static const char *run(struct state *state)
{
    sgx_enclave_id_t enclave = 0;
    void *memory = NULL;
    if (state->uses_enclave)
        BENCH_CHECK(sgx_create_enclave(bench_enclave_file, 1, NULL, NULL, &enclave, NULL));
    else
        memory =
            mmap(NULL, state->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return BENCH_NO_MEMORY;
    bench_end_phase(0, "create");

    uint64_t answer = 0;
    if (memory)
        answer = ocall_next(1);
    else
        BENCH_CHECK(ecall_next(enclave, &answer, 1));
    bench_end_phase(1, "first-call");

    int was_touched = 0;
    if (memory)
        was_touched = probe_touch(memory, state->size - UNTOUCHED_BYTES);
    else
        BENCH_CHECK(ecall_touch_heap(enclave, &was_touched, state->size - UNTOUCHED_BYTES));
    bench_end_phase(2, "touch-heap");

    if (memory)
        munmap(memory, state->size);
    else
        BENCH_CHECK(sgx_destroy_enclave(enclave));
    bench_end_phase(3, "destroy");
    return answer == 2 && was_touched ? NULL : "the first call or the heap does not work";
}

BENCH_MODULE(struct state, prepare, run, bench_nothing)
