/* app SCENARIO [PAGES]: touches known numbers of an enclave's pages, in awkward circumstances. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"
#include "sgxperf.h"

#define PAGE_BYTES 4096
#define BUFFER_PAGES 6000
#define THREAD_COUNT 4
#define REQUIRE(condition) CHECK((condition) ? SGX_SUCCESS : SGX_ERROR_UNEXPECTED)

static sgx_enclave_id_t enclave;
static size_t page_count;
static pthread_barrier_t all_inside;
static int is_over;
static volatile int signal_count;
static sigjmp_buf way_out;
static void *fault_address;

static sgx_enclave_id_t create_with_buffer(size_t buffer_pages)
{
    sgx_enclave_id_t created = create_enclave();
    CHECK(ecall_allocate(created, buffer_pages));
    return created;
}

static void touch(void)
{
    CHECK(ecall_touch(enclave, 0, page_count, 1));
}

static void meet_test(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

void ocall_meet(void)
{
    pthread_barrier_wait(&all_inside);
}

static void *touch_with_others(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHECK(ecall_touch_after_ocall(enclave, page_count));
    return unused;
}

/* All race for the same pages, with every signal blocked, in two enclaves. */
static void threads(void)
{
    pthread_barrier_init(&all_inside, NULL, THREAD_COUNT);
    sgx_enclave_id_t enclaves[] = {enclave, create_with_buffer(BUFFER_PAGES)};
    for (size_t round = 0; round < 2; round++) {
        enclave = enclaves[round];
        pthread_t workers[THREAD_COUNT];
        for (size_t i = 0; i < THREAD_COUNT; i++)
            pthread_create(&workers[i], NULL, touch_with_others, NULL);
        for (size_t i = 0; i < THREAD_COUNT; i++)
            pthread_join(workers[i], NULL);
    }
    CHECK(sgx_destroy_enclave(enclaves[0]));
}

static void phases(void)
{
    touch();
    CHECK(ecall_touch_table(enclave));
    CHECK(ecall_use_stack(enclave, 40));
    sgxperf_mark("steady");
    for (int i = 0; i < 2000; i++)
        CHECK(ecall_touch(enclave, 0, 100, 1));
    sgxperf_mark("peak");
    CHECK(ecall_touch(enclave, 0, 300, 1));
}

static void marked_from_outside(void)
{
    touch();
    meet_test();
    CHECK(ecall_touch(enclave, 0, 100, 1));
}

static void count_signal(int number)
{
    (void)number;
    signal_count++;
}

static void user_signals(void)
{
    CHECK(sgx_destroy_enclave(create_enclave()));
    signal(SIGUSR2, count_signal);
    touch();
    raise(SIGUSR2);
    raise(SIGUSR1);
    CHECK(ecall_touch(enclave, 0, 100, 1));
    raise(SIGUSR2);
    REQUIRE(signal_count == 2);
}

static void *end_when_told(void *unused)
{
    meet_test();
    is_over = 1;
    return unused;
}

/* One long ecall, interrupted by a handler that asks for no signal stack. */
static void long_ecall(void)
{
    pthread_t other;
    pthread_create(&other, NULL, end_when_told, NULL);
    signal(SIGVTALRM, count_signal);
    struct sigaction seen;
    REQUIRE(sigaction(SIGVTALRM, NULL, &seen) == 0 && !(seen.sa_flags & SA_ONSTACK));
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    CHECK(ecall_touch_until(enclave, &is_over, page_count));
    pthread_join(other, NULL);
}

static void jump_out(int number, siginfo_t *information, void *context)
{
    (void)number, (void)context;
    fault_address = information->si_addr;
    siglongjmp(way_out, 1);
}

static int writing_faults(size_t address)
{
    fault_address = NULL;
    if (!sigsetjmp(way_out, 1))
        *(volatile char *)address = *(volatile char *)address;
    return fault_address == (void *)address;
}

static void catch_faults(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = jump_out, .sa_flags = SA_SIGINFO}, NULL);
}

/* In simulation the host can reach enclave pages, which shows the permissions that they have. */
static void own_faults(void)
{
    size_t code = 0;
    size_t buffer = 0;
    struct sigaction seen;
    catch_faults();
    REQUIRE(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_sigaction == jump_out);
    pid_t child = vfork(); /* NOLINT: as Python starts a program */
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL); /* NOLINT */
        _exit(0);
    }
    waitpid(child, NULL, 0);
    CHECK(ecall_code_address(enclave, &code));
    CHECK(ecall_buffer_address(enclave, &buffer));
    for (int round = 0; round < 10; round++) {
        REQUIRE(writing_faults(8) && writing_faults(code) && !writing_faults(buffer));
        touch();
        sgxperf_mark("round");
    }
    REQUIRE(mprotect((void *)buffer, PAGE_BYTES, PROT_READ) == 0);
    sgxperf_mark("read-only");
    REQUIRE(writing_faults(buffer) && !writing_faults(buffer + PAGE_BYTES));
}

static void crash(void)
{
    touch();
    writing_faults(8);
}

static void exception(void)
{
    int has_survived = 0;
    CHECK(ecall_survive_exception(enclave, &has_survived));
    _exit(!has_survived); /* simulation has ruined this thread's thread-local storage */
}

static void forks(void)
{
    size_t buffer = 0;
    int status = 1;
    CHECK(ecall_buffer_address(enclave, &buffer));
    if (fork() == 0) {
        *(volatile char *)(buffer + (BUFFER_PAGES - 1) * (size_t)PAGE_BYTES) = 1;
        enclave = create_with_buffer(BUFFER_PAGES);
        touch();
        _exit(0);
    }
    wait(&status);
    REQUIRE(status == 0);
    touch();
}

static void leave_main(void)
{
    touch();
    pthread_exit(NULL);
}

/* Every other page, so that each is a mapping; the program must still get mappings of its own. */
static void sparse(void)
{
    CHECK(ecall_allocate(enclave, 2 * page_count));
    for (int round = 0; round < 2; round++) {
        CHECK(ecall_touch(enclave, 0, page_count, 2));
        for (int i = 0; i < 2000; i++)
            REQUIRE(mmap(NULL, PAGE_BYTES, i % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                    MAP_FAILED);
    }
}

static void out_of_mappings(void)
{
    CHECK(ecall_touch(enclave, 0, 1, 1));
    for (int i = 0;
         mmap(NULL, PAGE_BYTES, i % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;)
        i++;
    CHECK(ecall_touch(enclave, 0, page_count, 2));
    CHECK(ecall_use_stack(enclave, 40));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"touch", touch},
        {"threads", threads},
        {"phases", phases},
        {"marked-from-outside", marked_from_outside},
        {"signals", user_signals},
        {"long-ecall", long_ecall},
        {"own-faults", own_faults},
        {"crash", crash},
        {"exception", exception},
        {"fork", forks},
        {"leave-main", leave_main},
        {"sparse", sparse},
        {"out-of-mappings", out_of_mappings},
    };
    page_count = argc > 2 ? strtoul(argv[2], NULL, 10) : 1000;
    enclave = create_with_buffer(BUFFER_PAGES);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
