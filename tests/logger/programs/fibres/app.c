/* `app fibres WAY PLACE` interleaves the calls of three fibres on one thread. The other commands
 * make calls that only look like that. Each fibre has an enclave of its own, as the SDK requires.
 */
#include "enclave_u.h"
#include "host.h"
#include "stacks.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#define FIBRES 3
#define ROUNDS 50
#define STACK_BYTES ((size_t)64 << 10)
#define PAGE_BYTES 4096
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static sgx_enclave_id_t enclaves[FIBRES];
static struct fibre scheduler, fibres[FIBRES];
static int running, finished_count;
static void (*in_outer)(void), (*in_inner)(void);
static char **words;

static int is_word(int position, const char *word)
{
    return strcmp(words[position], word) == 0;
}

void ocall_outer(void)
{
    in_outer();
}

void ocall_inner(void)
{
    if (in_inner)
        in_inner();
}

static void yield(void)
{
    fibre_switch(&fibres[running], &scheduler);
}

/* The fibres yield different numbers of times, so that every order of their calls comes up. */
static void yield_and_nest(void)
{
    for (int i = 0; i <= running; i++)
        yield();
    CHECK(ecall_inner(enclaves[running]));
}

static void run_fibre(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(ecall_outer(enclaves[running]));
        if (round % 3 == 0)
            yield();
    }
    for (finished_count++;;)
        yield();
}

static void *run_fibres(void *unused)
{
    _Alignas(16) char local[FIBRES * STACK_BYTES];
    size_t step_bytes = STACK_BYTES + (is_word(3, "guarded") ? PAGE_BYTES : 0);
    char *stacks = is_word(3, "local") ? local
                                       : mmap(NULL, FIBRES * step_bytes, PROT_NONE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < FIBRES; i++) {
        if (stacks != local)
            mprotect(stacks + i * step_bytes, STACK_BYTES, PROT_READ | PROT_WRITE);
        fibre_make(&fibres[i], words[2], stacks + i * step_bytes, STACK_BYTES, run_fibre);
    }
    in_outer = yield_and_nest;
    in_inner = yield;
    while (finished_count < FIBRES)
        for (running = 0; running < FIBRES; running++)
            fibre_switch(&scheduler, &fibres[running]);
    return unused;
}

static void call_other_enclave(void)
{
    CHECK(ecall_inner(enclaves[1]));
}

static void nest_under_large_frame(void)
{
    static size_t size_bytes;
    KEEP(alloca(size_bytes = (size_bytes + 300000) % 2000000));
    call_other_enclave();
    KEEP(size_bytes);
}

static void nest_under_realigned_frame(void)
{
    static volatile size_t size_bytes = 100;
    _Alignas(256) char aligned[100000];
    KEEP(aligned);
    KEEP(alloca(size_bytes));
    call_other_enclave();
    KEEP(aligned);
}

static void nest_without_tables(void)
{
    call_without_tables(nest_under_realigned_frame);
}

static void on_signal(int number)
{
    (void)number;
    call_other_enclave();
}

static void nest_in_handler(void)
{
    static char stack[STACK_BYTES];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void *run_nested(void *unused)
{
    in_outer = is_word(2, "large")       ? nest_under_large_frame
               : is_word(2, "realigned") ? nest_under_realigned_frame
               : is_word(2, "handler")   ? nest_in_handler
                                         : nest_without_tables;
    for (int round = 0; round < ROUNDS; round++)
        CHECK(ecall_outer(enclaves[0]));
    return unused;
}

static jmp_buf outside;

static void jump_out(void)
{
    longjmp(outside, 1);
}

static void call_and_jump(void)
{
    in_outer = jump_out;
    ecall_outer(enclaves[0]);
}

static __attribute__((noinline)) void call_deeper(int frame_count, void (*function)(void))
{
    char filling[1000];
    KEEP(filling);
    frame_count ? call_deeper(frame_count - 1, function) : function();
    KEEP(filling);
}

/* The calls after the jump come from far "above" those that it left, or from far "below". */
static void *run_jump(void *unused)
{
    if (!setjmp(outside))
        call_deeper(is_word(2, "above") ? 100 : 0, call_and_jump);
    for (int round = 0; round < ROUNDS; round++)
        call_deeper(is_word(2, "above") ? 0 : 100, call_other_enclave);
    return unused;
}

/* With "thread" as its last word, it does all that on a second thread. */
int main(int argc, char **argv)
{
    words = argv;
    for (int i = 0; i < FIBRES; i++)
        enclaves[i] = create_enclave();
    void *(*run)(void *) = is_word(1, "fibres")   ? run_fibres
                           : is_word(1, "nested") ? run_nested
                                                  : run_jump;
    pthread_t thread;
    if (!is_word(argc - 1, "thread"))
        run(NULL);
    else if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_join(thread, NULL);
    return 0;
}
