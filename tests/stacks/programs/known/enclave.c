/* Functions whose callers, and shares of the time, are known. */
#include "../kept.h"
#include "enclave_t.h"

#include <sgx_thread.h>

#define UNIT_ROUNDS 20000L
#define SECRET_WORDS 64

static KEPT void leaf(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds)); /* the line of the leaf */
}

static KEPT void ten(long unit)
{
    leaf(unit);
}

static KEPT void thirty(long unit)
{
    leaf(3 * unit);
}

static KEPT void sixty(long unit)
{
    leaf(6 * unit); /* the line of sixty's call */
}

KEPT void ecall_split(void)
{
    for (int i = 0; i < 10; i++) {
        /* Rounds of one length fall into step with the kernel's tick on a busy machine. */
        static _Atomic uint32_t turn;
        long unit = UNIT_ROUNDS / 2 + (long)((turn++ * 0x9e3779b1U >> 8) % UNIT_ROUNDS);
        ten(unit);
        thirty(unit);
        sixty(unit);
    }
}

static KEPT void wrapper(int is_slow)
{
    ocall_tick(is_slow);
}

static KEPT void often(void)
{
    wrapper(0);
}

static KEPT void seldom(void)
{
    wrapper(0);
}

static KEPT void slowly(void)
{
    wrapper(1);
}

KEPT void ecall_ocalls(unsigned count)
{
    for (unsigned i = 1; i <= count; i++) {
        i % 4 ? often() : seldom();
        if (i % (count / 10) == 0)
            slowly();
        if (i == count / 2)
            ocall_once(0);
    }
}

KEPT void ecall_nested(void)
{
    ocall_once(0);
}

static inline __attribute__((always_inline)) void inner_inlined(void)
{
    ocall_once(0); /* the line in inner_inlined */
}

static inline __attribute__((always_inline)) void outer_inlined(void)
{
    inner_inlined(); /* the line in outer_inlined */
}

KEPT void in_new_rust(void) __asm__("_RNvXs_NtCs1234_5vault5storeINtB4_5TablehENtB4_4Seal4seal");
KEPT void in_old_rust(void) __asm__("_ZN5vault12Key$LT$T$GT$6derive17h0123456789abcdefE");
KEPT void in_cpp(int unused) __asm__("_ZN5vault5Store3putEi");

void in_new_rust(void)
{
    outer_inlined(); /* the line in in_new_rust */
}

void in_old_rust(void)
{
    in_new_rust();
}

void in_cpp(int unused)
{
    (void)unused;
    in_old_rust();
}

KEPT void ecall_names(void)
{
    in_cpp(0);
}

void without_rules(long rounds);
void with_wrong_rules(long rounds);
void late_rules(long rounds, void (*assembly)(long));
void calls_nameless(long rounds);
void trampoline(void (*callback)(void));

/* Its return addresses stay on the stack, inside the frames of the assembly that is called next. */
static KEPT void earlier_call(void)
{
    ten(UNIT_ROUNDS);
}

static KEPT void calls_directly(void)
{
    earlier_call();
    without_rules(10 * UNIT_ROUNDS);
    with_wrong_rules(10 * UNIT_ROUNDS);
}

static KEPT void calls_indirectly(void (*assembly)(long))
{
    late_rules(10 * UNIT_ROUNDS, assembly);
}

static KEPT void callback(void)
{
    leaf(10 * UNIT_ROUNDS);
    ocall_once(0);
}

KEPT void ecall_assembly(void)
{
    calls_directly();
    calls_indirectly(without_rules);
    trampoline(callback);
    calls_nameless(UNIT_ROUNDS / 2);
}

void hold_in_registers(uint64_t secret, long rounds);

KEPT void ecall_secret(uint64_t inverted_secret)
{
    volatile uint64_t on_stack[SECRET_WORDS];
    for (int i = 0; i < SECRET_WORDS; i++)
        on_stack[i] = ~inverted_secret;
    hold_in_registers(on_stack[0], 10 * UNIT_ROUNDS);
    ocall_once(0);
}

/* Everything from its return address to the enclave's entry is garbage for a while. */
static KEPT void corrupts(uint64_t garbage, volatile uint64_t *end)
{
    static uint64_t saved[SECRET_WORDS];
    volatile uint64_t *start = (uint64_t *)__builtin_frame_address(0);
    for (long i = 0; start + i < end; i++) {
        saved[i] = start[i];
        start[i] = garbage;
    }
    leaf(10 * UNIT_ROUNDS);
    ocall_once(0);
    for (long i = 0; start + i < end; i++)
        start[i] = saved[i];
}

KEPT void ecall_corrupt(uint64_t garbage)
{
    /* 1 stands for an address of code that no call comes before. */
    corrupts(garbage == 1 ? (uint64_t)sixty + 1 : garbage,
             (uint64_t *)__builtin_frame_address(0) + 2);
}

static KEPT void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        ocall_once(0);
}

KEPT void ecall_deep(void)
{
    descend(400);
}

KEPT void ecall_host_work(void)
{
    ocall_work();
}

KEPT void ecall_lock(void)
{
    static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
    sgx_thread_mutex_lock(&mutex);
    ocall_tick(1);
    sgx_thread_mutex_unlock(&mutex);
}

/* The host refuses these sleeps at once, so taking its stack is much of each sleep. */
KEPT void ecall_doze(void)
{
    for (int i = 0, result = 0; i < 100; i++)
        sgx_thread_wait_untrusted_event_ocall(&result, NULL);
}

#if __has_include(<sgx_trts_exception.h>)
#include <sgx_trts_exception.h>

static int skip_division(sgx_exception_info_t *exception)
{
    exception->cpu_context.rip += 2;
    return EXCEPTION_CONTINUE_EXECUTION;
}

KEPT int ecall_fault(void)
{
    void *handler = sgx_register_exception_handler(1, skip_division);
    for (int i = 0; i < 100; i++)
        __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "rax", "rcx", "rdx");
    return sgx_unregister_exception_handler(handler);
}
#else
int ecall_fault(void)
{
    return 0;
}
#endif
