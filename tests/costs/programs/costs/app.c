/* `app SCENARIO [NUMBER...]`: ocalls of known sizes, and calls that compute, wait and sleep. */
#include "enclave_u.h"
#include "host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sgx_uswitchless.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 10
#define STEPS 4000000
#define SLEEP_US 20000

static sgx_enclave_id_t enclave;
static pthread_t main_thread;
static _Atomic int served_count;

void ocall_nothing(void)
{
}

void ocall_elsewhere(size_t unused)
{
    (void)unused;
}

void ocall_send(const char *bytes, size_t size)
{
    (void)bytes, (void)size;
}

int ocall_exchange(const char *bytes, char *answer, size_t size)
{
    memcpy(answer, bytes, size);
    return 0;
}

void ocall_send_switchless(const char *bytes, size_t size)
{
    (void)bytes, (void)size;
    served_count += !pthread_equal(pthread_self(), main_thread);
}

void ocall_nest(size_t size, int levels)
{
    CHECK(ecall_send(enclave, size, levels));
}

void ocall_sleep(int sleep_us)
{
    usleep((useconds_t)sleep_us);
}

void ocall_compute(uint64_t steps)
{
    for (volatile uint64_t step = 0; step < steps;)
        step = step + 1;
}

static __attribute__((noinline)) void send_from_lower_down(size_t size, size_t shift_bytes)
{
    char padding[shift_bytes];
    __asm__ volatile("" : : "r"(padding) : "memory");
    CHECK(ecall_send(enclave, size, 2));
}

/* Each size is sent 24 times: from three levels of nesting, twice from four stack alignments. */
static void send_sizes(char **sizes)
{
    for (; *sizes; sizes++)
        for (size_t i = 0; i < 8; i++)
            send_from_lower_down(strtoul(*sizes, NULL, 10), 16 + 16 * (i % 4));
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *compete(void *unused)
{
    ocall_compute(UINT64_MAX);
    return unused;
}

/* Computes beside a thread that wants the same CPU, and prints the processor time that it took. */
static void compute_in_competition(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    CHECK(ecall_compute(enclave, 0));
    pthread_t rival;
    pthread_create(&rival, NULL, compete, NULL);
    uint64_t start_ns = thread_cpu_ns();
    while (thread_cpu_ns() - start_ns < 100000000)
        CHECK(ecall_compute(enclave, 4 * (uint64_t)STEPS));
    printf("%llu\n", (unsigned long long)(thread_cpu_ns() - start_ns));
}

static void serve(void)
{
    for (int i = 0; i < ROUNDS; i++)
        CHECK(ecall_serve(enclave, STEPS, SLEEP_US));
}

/* The raw system calls pass none of the logger's hooks. */
static void forbid_readings(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    /* Under an inherited filter, as in a container, only libc's prctl tells the logger of more. */
    if (prctl(PR_GET_SECCOMP))
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
        exit(3);
}

static void create_with_workers(void)
{
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config};
    char path[PATH_MAX];
    CHECK(sgx_create_enclave_ex(find_enclave(path), 1, NULL, NULL, &enclave, NULL,
                                SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features));
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    main_thread = pthread_self();
    if (strcmp(scenario, "switchless") == 0) {
        create_with_workers();
        while (!served_count)
            CHECK(ecall_send_switchless(enclave, 1000));
        CHECK(sgx_destroy_enclave(enclave));
        return 0;
    }
    enclave = create_enclave();
    if (strcmp(scenario, "sizes") == 0) {
        send_sizes(argv + 2);
    } else if (strcmp(scenario, "many") == 0) {
        for (size_t i = 0; i < strtoul(argv[2], NULL, 10); i++)
            CHECK(ecall_send(enclave, 16 + i % 100 * 16, 0));
    } else if (strcmp(scenario, "elsewhere") == 0) {
        static size_t in_data;
        size_t on_stack = 0;
        send_from_lower_down(16, 16);
        for (int i = 0; i < 4; i++)
            CHECK(ecall_send_elsewhere(enclave, i % 2 ? &in_data : &on_stack));
    } else if (strcmp(scenario, "naps") == 0) {
        prctl(PR_SET_TIMERSLACK, 1);
        for (int i = 0; i < 300; i++)
            CHECK(ecall_serve(enclave, STEPS / 10, 30));
    } else if (strcmp(scenario, "compete") == 0) {
        compute_in_competition();
    } else {
        if (strcmp(scenario, "confined") == 0)
            forbid_readings();
        serve();
    }
    return 0;
}
