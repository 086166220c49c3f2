/* The least that any tracer must do: two timestamps per call, stored. For this program only. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#define RING_SIZE 1024

typedef uint32_t (*bridge)(void *);

static __thread __attribute__((tls_model("initial-exec"))) struct {
    size_t count;
    volatile uint64_t ticks[RING_SIZE];
} ring;

static uint32_t (*runtime_ecall)(uint64_t, int, const void *, void *);
static bridge original_ocall;

struct one_ocall_table {
    size_t count;
    bridge only;
};

static inline void stamp(void)
{
    ring.ticks[ring.count++ % RING_SIZE] = __builtin_ia32_rdtsc();
}

static uint32_t timed_ocall(void *marshalled)
{
    stamp();
    uint32_t status = original_ocall(marshalled);
    stamp();
    return status;
}

static __attribute__((constructor)) void find_runtime(void)
{
    runtime_ecall = (__typeof__(runtime_ecall))dlsym(RTLD_NEXT, "sgx_ecall");
}

uint32_t sgx_ecall(uint64_t enclave, int index, const struct one_ocall_table *table,
                   void *marshalled)
{
    static const struct one_ocall_table substitute = {1, timed_ocall};
    if (!original_ocall)
        original_ocall = table->only;
    stamp();
    uint32_t status = runtime_ecall(enclave, index, &substitute, marshalled);
    stamp();
    return status;
}
