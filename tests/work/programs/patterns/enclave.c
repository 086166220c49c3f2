/* Each ecall has one kind of costly work, and an argument that takes it away. */
#include <sgx_spinlock.h>
#include <stdlib.h>

#include "enclave_t.h"

#if __has_attribute(noclone)
#define APART __attribute__((noinline, noclone))
#else
#define APART __attribute__((noinline))
#endif

enum { MOST_BYTES = 1 << 20, LOCKS = 8, TABLE_STEPS = 200000 };

static _Alignas(8) char rows[MOST_BYTES + 8];
static volatile unsigned result;

static inline __attribute__((always_inline)) unsigned scramble(unsigned state, int steps)
{
    while (steps--)
        state = state * 1103515245U + (state >> 7);
    return state;
}

APART static unsigned checksum(int steps)
{
    return scramble(result | 1, steps);
}

APART static unsigned init_code_table(void)
{
    return scramble(result | 2, TABLE_STEPS);
}

void ecall_fetch(size_t bytes, int rounds, int steps)
{
    while (rounds--) {
        ocall_fetch(rows, bytes);
        result = checksum(steps);
    }
}

void ecall_send(size_t bytes, size_t offset, int rounds)
{
    while (rounds--)
        ocall_send(rows + offset, bytes);
}

void ecall_take(const char *pages, size_t bytes)
{
    result = (unsigned)pages[bytes - 1];
}

void ecall_answer(int keeps_file)
{
    static int file = -1;
    if (file < 0)
        ocall_open_index(&file);
    ocall_read_index(file);
    if (!keeps_file) {
        ocall_close_index(file);
        file = -1;
    }
}

void ecall_encode(int keeps_table)
{
    static unsigned table;
    if (!table || !keeps_table)
        table = init_code_table() | 1;
    result = table + checksum(TABLE_STEPS / 4);
}

void ecall_digest(int steps)
{
    result = checksum(steps);
}

APART static unsigned decode(unsigned state)
{
    for (int step = 0; step < 2400; step++)
        state = state * 214013U + (state >> 3);
    return state;
}

/* It and its helper each take less time than `decode`, and together more. */
APART static unsigned interpret(unsigned state)
{
    state = scramble(state, 2000);
    for (int step = 0; step < 2000; step++)
        state = state * 22695477U + (state >> 5);
    return state;
}

void ecall_interpret(int rounds)
{
    while (rounds--) {
        result = interpret(result | 1);
        result = decode(result);
    }
}

void ecall_count(int lock, int rounds)
{
    static struct {
        _Alignas(128) sgx_spinlock_t lock;
        unsigned value;
    } counters[LOCKS];
    while (rounds--) {
        sgx_spin_lock(&counters[lock].lock);
        counters[lock].value = scramble(counters[lock].value, 200);
        sgx_spin_unlock(&counters[lock].lock);
    }
}

APART static void take_turn(int *taken)
{
    while (__atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
        while (__atomic_load_n(taken, __ATOMIC_RELAXED))
            __asm__ volatile("pause");
}

void ecall_count_with_own_lock(int rounds)
{
    static int taken;
    while (rounds--) {
        take_turn(&taken);
        result = scramble(result, 200);
        __atomic_store_n(&taken, 0, __ATOMIC_RELEASE);
    }
}

void ecall_await(int rounds, int pauses)
{
    for (int round = 0; pauses && round < rounds; round++)
        __asm__ volatile("pause");
    for (int round = 0; !pauses && round < 20 * rounds; round++)
        result = result * 3 + 1;
}

void ecall_allocate(int rounds)
{
    while (rounds--) {
        void *volatile block = malloc(100);
        free(block);
    }
}

void ecall_ask(int steps)
{
    unsigned answer = 0;
    ocall_solve(&answer, steps);
    result = answer;
}

void ecall_ping(void)
{
}
