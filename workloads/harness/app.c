/* Measures one case, and reports to sgxperf/bench/program.py, which has checked the arguments:
 *
 *   app ENCLAVE MODULE LOOP THREADS REPEATS WARM_UP_NS DURATION_NS ITERATIONS [NAME VALUE]...
 *
 * LOOP is "inside", "per-ecall", "outside" or "own". With ENCLAVE alone, it tries that enclave
 * and names the runtime's file.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <sgx_uswitchless.h>

#include "outside.h"
#include "sample.h"

enum { ENCLAVE = 1, MODULE, LOOP, THREADS, REPEATS, WARM_UP, DURATION, ITERATIONS, PARAMETERS };

const char *bench_enclave_file;
sgx_enclave_id_t bench_enclave;

static int report_descriptor;

void bench_report(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vdprintf(report_descriptor, format, values);
    va_end(values);
}

void bench_fail(const char *format, ...)
{
    char text[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    bench_report("failure %s\n", text);
    _exit(EXIT_FAILURE);
}

/* The figures are running totals of all workers, so the last line holds. */
static void report_fallbacks(sgx_uswitchless_worker_type_t type,
                             sgx_uswitchless_worker_event_t event,
                             const sgx_uswitchless_worker_stats_t *stats)
{
    (void)type;
    (void)event;
    bench_report("switchless %" PRIu64 " %" PRIu64 "\n", stats->processed, stats->missed);
}

static void create_enclave(unsigned trusted_workers, unsigned untrusted_workers)
{
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    config.num_tworkers = trusted_workers;
    config.num_uworkers = untrusted_workers;
    config.callback_func[SGX_USWITCHLESS_WORKER_EVENT_EXIT] = report_fallbacks;
    bool has_workers = trusted_workers || untrusted_workers;
    const void *settings[MAX_EX_FEATURES_COUNT] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] =
                                                       has_workers ? &config : NULL};
    BENCH_CHECK(sgx_create_enclave_ex(bench_enclave_file, 1, NULL, NULL, &bench_enclave, NULL,
                                      has_workers ? SGX_CREATE_ENCLAVE_EX_SWITCHLESS : 0,
                                      settings));
    /* The first ecall initialises the enclave and its workers. */
    uint64_t unused = 0;
    BENCH_CHECK(ecall_next(bench_enclave, &unused, 0));
}

static uint64_t number(const char *text)
{
    return strtoull(text, NULL, 10);
}

static void measure(int argc, char **argv)
{
    struct method method = {number(argv[WARM_UP]), number(argv[DURATION]), number(argv[ITERATIONS]),
                            (unsigned)number(argv[THREADS])};
    struct bench_setup setup = {
        .threads = method.threads,
        .has_aes_ni = __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul"),
    };
    strncpy(setup.module, argv[MODULE], BENCH_NAME_SIZE - 1);
    unsigned workers = 0;
    struct bench_parameter *parameter = setup.parameters;
    for (int i = PARAMETERS; i + 1 < argc; i += 2, parameter++) {
        strncpy(parameter->name, argv[i], BENCH_NAME_SIZE - 1);
        strncpy(parameter->word, argv[i + 1], BENCH_NAME_SIZE - 1);
        parameter->number = number(argv[i + 1]);
        if (strcmp(argv[i], "calls") == 0 && strcmp(argv[i + 1], "switchless") == 0)
            workers = method.threads;
    }

    struct side sides[] = {{"native", RUNS_ON_HOST, false}, {"enclave", RUNS_ON_HOST, true}};
    if (strcmp(argv[LOOP], "outside") == 0) {
        create_enclave(workers, 0);
    } else if (strcmp(argv[LOOP], "own") != 0) {
        sides[1].way = strcmp(argv[LOOP], "inside") == 0 ? LOOPS_INSIDE : ENTERS_EACH_TIME;
        create_enclave(0, workers);
    }
    side_prepare(&sides[0], setup);
    side_prepare(&sides[1], setup);
    /* The sides take turns to go first, so that a drift favours neither. */
    for (uint64_t repeat = 0; repeat < number(argv[REPEATS]); repeat++) {
        side_sample(&sides[repeat % 2], &method);
        side_sample(&sides[1 - repeat % 2], &method);
    }
    side_clean_up(&sides[0], method.threads);
    side_clean_up(&sides[1], method.threads);
}

int main(int argc, char **argv)
{
    bool is_case = argc >= PARAMETERS && argc <= PARAMETERS + 2 * BENCH_MAX_PARAMETERS;
    if (argc != 2 && !is_case) {
        (void)fputs("This program is run by `sgxperf bench`.\n", stderr);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    report_descriptor = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    bench_enclave_file = argv[ENCLAVE];
    Dl_info runtime;
    if (is_case) {
        measure(argc, argv);
    } else {
        create_enclave(0, 0);
        if (dladdr((void *)sgx_destroy_enclave, &runtime))
            bench_report("runtime %s\n", runtime.dli_fname);
    }
    if (bench_enclave)
        BENCH_CHECK(sgx_destroy_enclave(bench_enclave));
    bench_report("done\n");
    return 0;
}
