/* Requests of many shapes. The first argument chooses one. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { REQUESTS = 20, WAIT_US = 10000, LONG_ROUNDS = 200000000, SHORT_ROUNDS = 2000 };

static sgx_enclave_id_t enclave;
static const char *scenario;
static sem_t is_held;

static int is(const char *name)
{
    return strcmp(scenario, name) == 0;
}

void ocall_fetch(int part)
{
    if (is("all-wait"))
        usleep(WAIT_US / 4);
    if (is("one-waits") && part == 3)
        usleep(WAIT_US);
    for (volatile int i = 0; is("one-computes") && part == 3 && i < 1000000; i++)
        continue;
}

void ocall_sync(void)
{
    usleep(4 * WAIT_US);
}

void ocall_accept(void)
{
    usleep(WAIT_US);
}

void ocall_load(void)
{
}

void ocall_emit(void)
{
}

void ocall_holding(void)
{
    sem_post(&is_held);
    usleep(20 * WAIT_US);
}

static void connection(void)
{
    CHECK(ecall_tls_new(enclave));
    CHECK(ecall_err_clear(enclave));
    CHECK(ecall_tls_handshake(enclave));
    CHECK(ecall_err_peek(enclave));
    CHECK(ecall_err_clear(enclave));
    CHECK(ecall_tls_read(enclave));
    CHECK(ecall_err_peek(enclave));
    CHECK(ecall_err_clear(enclave));
    CHECK(ecall_tls_write(enclave));
    CHECK(ecall_err_peek(enclave));
    CHECK(ecall_tls_free(enclave));
}

__attribute__((noinline)) static void load_module(void)
{
    CHECK(ecall_command(enclave, 0));
}

__attribute__((noinline)) static void configure(void)
{
    CHECK(ecall_command(enclave, 1));
}

__attribute__((noinline)) static void run_module(void)
{
    CHECK(ecall_command(enclave, 2));
}

__attribute__((noinline)) static void reindex(void)
{
    CHECK(ecall_lookup(enclave, LONG_ROUNDS, 0));
}

static void *hold(void *unused)
{
    CHECK(ecall_hold(enclave));
    return unused;
}

static void touch_beside_a_holder(void)
{
    pthread_t holder;
    sem_init(&is_held, 0, 0);
    for (int i = 0; i < 100; i++) {
        if (i == 50) {
            if (pthread_create(&holder, NULL, hold, NULL) != 0)
                exit(EXIT_FAILURE);
            sem_wait(&is_held);
        }
        CHECK(ecall_touch(enclave));
    }
    pthread_join(holder, NULL);
}

static void look_up(int count, int first_slow, int period)
{
    for (int i = 0; i < count; i++)
        CHECK(ecall_lookup(enclave, i % period == first_slow ? LONG_ROUNDS : 0, SHORT_ROUNDS));
}

int main(int argc, char **argv)
{
    scenario = argc > 1 ? argv[1] : "";
    enclave = create_enclave();
    for (int i = 0; i < REQUESTS; i++) {
        if (is("one-waits") || is("all-wait") || is("one-computes"))
            CHECK(ecall_exchange(enclave));
        for (int j = 0; is("syncs") && j < 10; j++)
            CHECK(ecall_put(enclave, j == 5 && i % 2));
        if (is("connections")) {
            usleep(WAIT_US);
            connection();
        }
    }
    if (is("lazy") || is("rebuilds") || is("even"))
        look_up(200, is("lazy") ? 0 : is("even") ? -1 : 70, is("lazy") ? 200 : 100);
    if (is("loop"))
        CHECK(ecall_serve(enclave, REQUESTS));
    if (is("lock"))
        touch_beside_a_holder();
    if (is("commands")) {
        load_module();
        configure();
        run_module();
    }
    for (int i = 0; is("jobs") && i < 24; i++) {
        if (i % 6 == 5)
            reindex();
        else
            CHECK(ecall_lookup(enclave, 0, 0));
    }
    CHECK(sgx_destroy_enclave(enclave));
    return EXIT_SUCCESS;
}
