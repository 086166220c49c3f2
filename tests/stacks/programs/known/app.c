/* app SCENARIO NUMBER...: runs each scenario in turn. The number is mostly processor time in ms. */
#include "app.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS_AT_ONCE 4

sgx_enclave_id_t enclave;
static int nests;

double cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

KEPT void host_leaf(void)
{
    long rounds = 500000;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

void ocall_tick(int is_slow)
{
    if (is_slow && nests)
        CHECK(ecall_nested(enclave));
    if (is_slow)
        usleep(2000);
}

void ocall_once(int unused)
{
    (void)unused;
}

KEPT void ocall_work(void)
{
    host_leaf();
}

static void split(long ms)
{
    FOR_CPU_MS(ms) CHECK(ecall_split(enclave));
}

static void ocalls(long count)
{
    CHECK(ecall_ocalls(enclave, (unsigned)count));
}

static void nested(long count)
{
    nests = 1;
    ocalls(count);
}

static void names(long count)
{
    while (count--)
        CHECK(ecall_names(enclave));
}

static void assembly(long ms)
{
    FOR_CPU_MS(ms) CHECK(ecall_assembly(enclave));
}

static void secret(long ms)
{
    const char *digits = getenv("INVERTED_SECRET");
    uint64_t inverted = digits ? strtoull(digits, NULL, 16) : 0;
    FOR_CPU_MS(ms) CHECK(ecall_secret(enclave, inverted));
}

static void corrupt(long ms)
{
    const uint64_t garbage[] = {0, 1, UINT64_MAX, 0x4141414141414141, (uint64_t)&ms};
    for (size_t i = 0; i < sizeof garbage / sizeof *garbage; i++)
        FOR_CPU_MS((double)ms / 5) CHECK(ecall_corrupt(enclave, garbage[i]));
}

static void deep(long count)
{
    while (count--)
        CHECK(ecall_deep(enclave));
}

static KEPT void host(long ms)
{
    FOR_CPU_MS(ms)
    {
        host_leaf();
        CHECK(ecall_host_work(enclave));
    }
}

static void faults(long ms)
{
    int is_handled = 1;
    FOR_CPU_MS(ms)
    {
        CHECK(ecall_fault(enclave, &is_handled));
        REQUIRE(is_handled);
    }
}

static void run_threads(long count, void *(*routine)(void *), long argument)
{
    pthread_t threads[THREADS_AT_ONCE];
    for (long i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, routine, (void *)argument) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static KEPT void *work_on_host(void *ms)
{
    FOR_CPU_MS((long)ms) host_leaf();
    return NULL;
}

static void short_threads(long count)
{
    while (count--)
        run_threads(1, work_on_host, 1);
}

static void *split_in_thread(void *ms)
{
    split((long)ms);
    return NULL;
}

static void split_in_threads(long ms)
{
    run_threads(2, split_in_thread, ms / 2);
}

static void *fault_in_thread(void *ms)
{
    faults((long)ms);
    return NULL;
}

static void faults_in_threads(long ms)
{
    run_threads(2, fault_in_thread, ms / 2);
}

static void *take_lock(void *count)
{
    for (long i = 0; i < (long)count; i++)
        CHECK(ecall_lock(enclave));
    return NULL;
}

static void locks(long count)
{
    run_threads(THREADS_AT_ONCE, take_lock, count);
}

static void dozes(long ms)
{
    FOR_CPU_MS(ms) CHECK(ecall_doze(enclave));
}

static void in_child(long ms)
{
    int status = 1;
    if (fork() == 0) {
        enclave = create_enclave();
        split(ms);
        exit(0);
    }
    REQUIRE(wait(&status) > 0 && status == 0);
}

static void recreate(long count)
{
    while (count--) {
        CHECK(sgx_destroy_enclave(enclave));
        enclave = create_enclave();
        names(1);
    }
}

/* Each library is closed before the next is opened, and so takes the same addresses. */
static void libraries(long ms)
{
    for (const char *const *path = (const char *[]){"./first.so", "./second.so", NULL}; *path;
         path++) {
        void *library = dlopen(*path, RTLD_NOW);
        REQUIRE(library);
        void (*work)(void) = (void (*)(void))dlsym(library, "work");
        FOR_CPU_MS(ms)
        {
            work();
            names(1);
        }
        dlclose(library);
    }
}

static void close_descriptors(long count)
{
    for (int descriptor = 3; descriptor < count; descriptor++)
        close(descriptor);
}

static void meet_test(long unused)
{
    (void)unused;
    puts("ready");
    fflush(stdout);
    getchar();
}

#define SCENARIO(function)                                                                         \
    {                                                                                              \
#function, function                                                                        \
    }
static const struct {
    const char *name;
    void (*run)(long number);
} scenarios[] = {
    SCENARIO(split),
    SCENARIO(split_in_threads),
    SCENARIO(ocalls),
    SCENARIO(nested),
    SCENARIO(names),
    SCENARIO(assembly),
    SCENARIO(secret),
    SCENARIO(corrupt),
    SCENARIO(deep),
    SCENARIO(host),
    SCENARIO(faults),
    SCENARIO(faults_in_threads),
    SCENARIO(short_threads),
    SCENARIO(locks),
    SCENARIO(dozes),
    SCENARIO(in_child),
    SCENARIO(recreate),
    SCENARIO(libraries),
    SCENARIO(close_descriptors),
    SCENARIO(meet_test),
    SCENARIO(sleeps),
    SCENARIO(own_signals),
    SCENARIO(blocks_everything),
    SCENARIO(calls_from_signal_stack),
};

int main(int argc, char **argv)
{
    enclave = create_enclave();
    for (int word = 1; word + 1 < argc; word += 2) {
        size_t i = 0;
        while (strcmp(scenarios[i].name, argv[word]) != 0)
            REQUIRE(++i < sizeof scenarios / sizeof *scenarios);
        scenarios[i].run(strtol(argv[word + 1], NULL, 10));
    }
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
