/* Runs the scenario that its argument names. The enclave has four thread slots. */
#include <cpuid.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "../print.h"
#include "enclave_u.h"

enum { SLOTS = 4, ADDITIONS = 3000 };

static sgx_enclave_id_t enclave;
static pthread_t threads[SLOTS];
static int thread_count;
static atomic_int arrived, released, waits, sets, broadcasts, woken_together, lost;
static const void *_Atomic sleeper;
static const void *_Atomic woken;

#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    usleep(200)
#define RUNTIME(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* These shadow the runtime's exports, to count the sync ocalls. */
int sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    sleeper = self;
    waits++;
    return RUNTIME(sgx_thread_wait_untrusted_event_ocall)(self);
}

int sgx_thread_set_untrusted_event_ocall(const void *waiter)
{
    woken = waiter;
    sets++;
    return RUNTIME(sgx_thread_set_untrusted_event_ocall)(waiter);
}

int sgx_thread_set_multiple_untrusted_events_ocall(const void **waiters, size_t total)
{
    broadcasts++;
    woken_together = (int)total;
    return RUNTIME(sgx_thread_set_multiple_untrusted_events_ocall)(waiters, total);
}

void ocall_pause(void)
{
    arrived++;
    AWAIT(released);
}

static void *run_thread(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static void start(int count, void (*function)(void))
{
    while (count--)
        pthread_create(&threads[thread_count++], NULL, run_thread, (void *)function);
}

static void finish(void)
{
    released = 1;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
}

static void pause_inside(void)
{
    CHECK(ecall_pause(enclave));
}

static void pause_after_an_ecall(void)
{
    CHECK(ecall_empty(enclave));
    ocall_pause();
}

static void add(void)
{
    CHECK(ecall_add(enclave, NULL, ADDITIONS));
}

static void await_signal(void)
{
    sgx_status_t status = ecall_await_signal(enclave);
    lost += status == SGX_ERROR_ENCLAVE_LOST;
    arrived++;
}

static int sleepers(void)
{
    int count = 0;
    CHECK(ecall_sleepers(enclave, &count));
    return count;
}

static void slots_busy(void)
{
    start(SLOTS, pause_inside);
    AWAIT(arrived + waits == SLOTS);
    print("all_inside", ecall_empty(enclave));
    finish();
    print("all_ended", ecall_empty(enclave));
}

static void slots_idle(void)
{
    start(SLOTS, pause_after_an_ecall);
    AWAIT(arrived == SLOTS);
    print("all_alive", ecall_empty(enclave));
    finish();
    /* The kernel lists a thread for a moment after it has been joined. */
    AWAIT(ecall_empty(enclave) != SGX_ERROR_OUT_OF_TCS);
    print("all_ended", ecall_empty(enclave));
}

static void handover(void)
{
    add();
    print("ocalls_uncontended", waits + sets);
    start(2, pause_inside);
    AWAIT(arrived == 1 && waits == 1);
    finish();
    print("waits", waits);
    print("sets", sets);
    print("sleeper_was_woken", sleeper == woken);
    print("identity_in_page", (long long)((uintptr_t)sleeper % 4096));
    print("early_set", sgx_thread_set_untrusted_event_ocall(sleeper));
    print("wait_after_set", sgx_thread_wait_untrusted_event_ocall(sleeper));
    print("setwait_on_itself", sgx_thread_setwait_untrusted_events_ocall(sleeper, sleeper));
    print("sets_seen", sets);
    print("set_null", sgx_thread_set_untrusted_event_ocall(NULL));
}

static void contention(void)
{
    start(SLOTS, add);
    finish();
    long total = 0;
    CHECK(ecall_add(enclave, &total, 0));
    print("total", total);
}

static void conditions(void)
{
    CHECK(ecall_signal(enclave, 0));
    CHECK(ecall_signal(enclave, 1));
    print("ocalls_without_waiters", sets + broadcasts);
    start(3, await_signal);
    AWAIT(sleepers() == 3);
    CHECK(ecall_signal(enclave, 0));
    AWAIT(arrived == 1);
    print("asleep_after_signal", sleepers());
    CHECK(ecall_signal(enclave, 1));
    finish();
    print("broadcasts", broadcasts);
    print("woken_together", woken_together);
}

static void destroyed_asleep(void)
{
    start(1, await_signal);
    AWAIT(waits == 1);
    print("destroy", sgx_destroy_enclave(enclave));
    finish();
    print("lost", lost);
}

static int stage;

static void spin(void)
{
    print("running_ecall", ecall_spin(enclave, &stage));
}

static void end_spin_soon(void)
{
    usleep(20000);
    __atomic_store_n(&stage, 2, __ATOMIC_SEQ_CST);
}

static void destroyed_running(void)
{
    start(1, spin);
    AWAIT(__atomic_load_n(&stage, __ATOMIC_SEQ_CST) == 1);
    start(1, end_spin_soon);
    CHECK(sgx_destroy_enclave(enclave));
    print("stage_after_destroy", __atomic_load_n(&stage, __ATOMIC_SEQ_CST));
    finish();
}

static void library(void)
{
    int results[4];
    CHECK(ecall_lock_rules(enclave, results));
    print("unlock_unowned", results[0]);
    print("trylock_held", results[1]);
    print("destroy_held", results[2]);
    print("trylock_recursive", results[3]);
    int leaf = 0;
    CHECK(ecall_highest_cpuid_leaf(enclave, &leaf));
    print("cpuid_agrees", (unsigned)leaf == (unsigned)__get_cpuid_max(0, NULL));
}

int main(int argc, char **argv)
{
    enclave = create_enclave();
    SCENARIO(slots_busy);
    SCENARIO(slots_idle);
    SCENARIO(handover);
    SCENARIO(contention);
    SCENARIO(conditions);
    SCENARIO(destroyed_asleep);
    SCENARIO(destroyed_running);
    SCENARIO(library);
    return 2;
}
