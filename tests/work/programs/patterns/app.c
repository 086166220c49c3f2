/* app SCENARIO CALLS [NUMBER [NUMBER]] */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sgx_uswitchless.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { MOST_THREADS = 8, MOST_BYTES = 1 << 20, ROUNDS = 10, LOCKINGS = 1000 };

static sgx_enclave_id_t enclave;
static const char *scenario;
static int calls, first, second;

void ocall_fetch(char *rows, size_t bytes)
{
    rows[bytes - 1] = 1;
}

void ocall_send(const char *rows, size_t bytes)
{
    (void)rows, (void)bytes;
}

__attribute__((noinline)) unsigned search_for_answer(int steps)
{
    volatile unsigned state = 1;
    while (steps--)
        state = state * 1103515245U + (state >> 7);
    return state;
}

/* With negative steps, it sleeps for that many microseconds. */
unsigned ocall_solve(int steps)
{
    return steps < 0 ? (unsigned)usleep((useconds_t)-steps) : search_for_answer(steps) + 1;
}

int ocall_open_index(void)
{
    char path[PATH_MAX];
    return open(find_enclave(path), O_RDONLY);
}

void ocall_read_index(int file)
{
    char header[16];
    if (pread(file, header, sizeof header, 0) < 0)
        exit(EXIT_FAILURE);
}

void ocall_close_index(int file)
{
    close(file);
}

static int is(const char *name)
{
    return !strcmp(scenario, name);
}

static void *call_once(void *thread_number)
{
    static char pages[MOST_BYTES];
    if (is("fetch"))
        CHECK(ecall_fetch(enclave, (size_t)first, ROUNDS, second));
    else if (is("send"))
        CHECK(ecall_send(enclave, (size_t)first, (size_t)second, ROUNDS));
    else if (is("take"))
        CHECK(ecall_take(enclave, pages, (size_t)first));
    else if (is("answer"))
        CHECK(ecall_answer(enclave, first));
    else if (is("encode"))
        CHECK(ecall_encode(enclave, first));
    else if (is("digest") || is("spawn"))
        CHECK(ecall_digest(enclave, first));
    else if (is("ask"))
        CHECK(ecall_ask(enclave, first));
    else if (is("interpret"))
        CHECK(ecall_interpret(enclave, first));
    else if (is("count"))
        CHECK(ecall_count(enclave, second ? (int)(intptr_t)thread_number : 0, LOCKINGS));
    else if (is("own-lock"))
        CHECK(ecall_count_with_own_lock(enclave, LOCKINGS));
    else if (is("await"))
        CHECK(ecall_await(enclave, first, second));
    else if (is("allocate"))
        CHECK(ecall_allocate(enclave, 10 * LOCKINGS));
    else
        CHECK(ecall_ping(enclave));
    return NULL;
}

static void *call_often(void *thread_number)
{
    for (int i = 0; i < calls; i++)
        call_once(thread_number);
    return NULL;
}

static void on_threads(int count, void *(*work)(void *))
{
    pthread_t threads[MOST_THREADS];
    for (intptr_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void create_with_workers_on_one_core(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    char path[PATH_MAX];
    sgx_uswitchless_config_t workers = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &workers};
    CHECK(sgx_create_enclave_ex(find_enclave(path), 1, FRESH_TOKEN, &enclave, NULL,
                                SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features));
}

int main(int argc, char **argv)
{
    int *numbers[] = {&calls, &first, &second};
    scenario = argv[1];
    for (int i = 2; i < argc && i < 5; i++)
        *numbers[i - 2] = (int)strtol(argv[i], NULL, 10);
    if (is("starve"))
        create_with_workers_on_one_core();
    else
        enclave = create_enclave();

    double start = now_seconds();
    if (is("count") || is("own-lock") || is("allocate")) {
        call_often(NULL);
        on_threads(first, call_often);
    } else if (is("spawn")) {
        for (int i = 0; i < calls; i++)
            on_threads(1, call_once);
    } else {
        call_often(NULL);
    }
    print_workload_time(start);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
