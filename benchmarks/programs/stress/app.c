/* app SCENARIO SIZE ROUNDS: makes ROUNDS ecalls, with their ocalls, for each of SIZE threads,
 * levels of nesting or enclaves. */
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>

#define NESTING_STACK_BYTES ((size_t)256 << 20)

static unsigned size;
static unsigned rounds;
static sgx_enclave_id_t shared_enclave;
static pthread_barrier_t all_threads;

static void require(int is_met, const char *what)
{
    if (!is_met) {
        fprintf(stderr, "cannot %s\n", what);
        exit(EXIT_FAILURE);
    }
}

void ocall_empty(void)
{
}

void ocall_nest(unsigned levels)
{
    if (levels)
        CHECK(ecall_nest(shared_enclave, levels));
}

static void call_repeatedly(sgx_enclave_id_t enclave)
{
    for (unsigned round = 0; round < rounds; round++)
        CHECK(ecall_with_ocall(enclave));
}

static void *call_with_the_others(void *unused)
{
    pthread_barrier_wait(&all_threads);
    call_repeatedly(shared_enclave);
    pthread_barrier_wait(&all_threads);
    return unused;
}

static void *nest_repeatedly(void *unused)
{
    for (unsigned round = 0; round < rounds; round++)
        CHECK(ecall_nest(shared_enclave, size));
    return unused;
}

static void run_in_threads(unsigned count, void *(*routine)(void *), size_t stack_bytes)
{
    shared_enclave = create_enclave();
    pthread_t *threads = calloc(count, sizeof *threads);
    require(threads != NULL, "list the threads");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_barrier_init(&all_threads, NULL, count);
    for (unsigned i = 0; i < count; i++)
        require(pthread_create(&threads[i], &attributes, routine, NULL) == 0, "start a thread");
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
    free(threads);
    CHECK(sgx_destroy_enclave(shared_enclave));
}

static void call_enclaves_in_turns(void)
{
    sgx_enclave_id_t *enclaves = calloc(size, sizeof *enclaves);
    require(enclaves != NULL, "list the enclaves");
    for (unsigned i = 0; i < size; i++)
        enclaves[i] = create_enclave();
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned i = 0; i < size; i++)
            CHECK(ecall_with_ocall(enclaves[i]));
    for (unsigned i = 0; i < size; i++)
        CHECK(sgx_destroy_enclave(enclaves[i]));
    free(enclaves);
}

/* NUMBER.so, in the current folder. */
static sgx_enclave_id_t create_from_own_file(unsigned number)
{
    char path[32];
    (void)snprintf(path, sizeof path, "./%u.so", number);
    sgx_enclave_id_t enclave = 0;
    CHECK(sgx_create_enclave(path, 1, NULL, NULL, &enclave, NULL));
    return enclave;
}

static void call_one_enclave_after_another(int has_own_files)
{
    for (unsigned i = 0; i < size; i++) {
        sgx_enclave_id_t enclave = has_own_files ? create_from_own_file(i) : create_enclave();
        call_repeatedly(enclave);
        CHECK(sgx_destroy_enclave(enclave));
    }
}

int main(int argc, char **argv)
{
    const char *scenario = argc == 4 ? argv[1] : "";
    size = argc == 4 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    rounds = argc == 4 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    if (size && strcmp(scenario, "threads") == 0) {
        run_in_threads(size, call_with_the_others, 0);
    } else if (size && strcmp(scenario, "nesting") == 0) {
        run_in_threads(1, nest_repeatedly, NESTING_STACK_BYTES);
    } else if (size && strcmp(scenario, "together") == 0) {
        call_enclaves_in_turns();
    } else if (size && strcmp(scenario, "successive") == 0) {
        call_one_enclave_after_another(0);
    } else if (size && strcmp(scenario, "files") == 0) {
        call_one_enclave_after_another(1);
    } else {
        fprintf(stderr, "usage: %s threads|nesting|together|successive|files SIZE ROUNDS\n",
                argv[0]);
        return 2;
    }
    return 0;
}
