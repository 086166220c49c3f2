#include "enclave_t.h"
#include "sgxperf_methods.h"

static volatile int sink;
static _Alignas(64) volatile uint64_t secret[1 << 16];

static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static void leaf(void)
{
    sink++;
}

int ecall_fib(int n)
{
    return fib(n);
}

static void go_outside(void)
{
    ocall_visit();
}

void ecall_outer(void)
{
    go_outside();
    leaf();
}

void ecall_inner(void)
{
    leaf();
}

void ecall_pauses(void)
{
    sgxperf_methods_pause();
    sink = fib(5);
    sgxperf_methods_resume();
    leaf();
}

static void *escape[5];

static __attribute__((noinline)) void jump(void)
{
    __builtin_longjmp(escape, 1);
}

void ecall_jumps(int count)
{
    for (volatile int i = 0; i < count; i++) {
        if (!__builtin_setjmp(escape))
            jump();
        leaf();
    }
}

uint64_t ecall_secret_address(void)
{
    return (uint64_t)secret;
}

int ecall_secret_is_intact(void)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof secret / sizeof *secret; i++)
        bits |= secret[i];
    return !bits;
}
