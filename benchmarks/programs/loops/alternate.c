/* app ecall|ocall THREADS, under the logger: alternates short batches that go straight to the
 * runtime, through a floor hook, and through the logger, and prints the ns per ecall of each.
 *
 * In one process all three meet the same noise and the same address layout, either of which moves a
 * run's speed by more than the hooks do. It is built with -Dsgx_ecall=switched_ecall. */
#include "batches.h"
#include "routes.h"

#include <pthread.h>
#include <unistd.h>

#define MOST_THREADS 2
#define BATCHES 1500
/* Few batches of this size hold a new buffer, whose cost the figures of processor time count. */
#define BATCH_ECALLS 20
#define RING_SIZE 1024

enum route { UNTRACED, FLOOR, TRACED, ROUTE_COUNT };

struct one_ocall_table {
    size_t count;
    sgx_status_t (*bridge)(void *);
};

struct loop {
    pthread_t thread;
    sgx_enclave_id_t enclaves[ROUTE_COUNT]; /* the runtime keeps an enclave's first ocall table */
    double batches_ns[ROUTE_COUNT][BATCHES];
};

static loop_ecall ecall;
static ecall_function routes[ROUTE_COUNT];
static pthread_barrier_t all_threads;
static __thread ecall_function current_route;
static __thread const struct one_ocall_table *original_table;
static __thread size_t stamp_count;
static __thread volatile uint64_t stamps[RING_SIZE];

void ocall_empty(void)
{
}

sgx_status_t sgx_ecall(sgx_enclave_id_t enclave, int index, const void *table, void *marshalled)
{
    return current_route(enclave, index, table, marshalled);
}

/* The floor is the least that any tracer must do: two timestamps per call, stored. */
static inline void stamp(void)
{
    stamps[stamp_count++ % RING_SIZE] = __builtin_ia32_rdtsc();
}

static sgx_status_t floor_ocall(void *marshalled)
{
    stamp();
    sgx_status_t status = original_table->bridge(marshalled);
    stamp();
    return status;
}

static sgx_status_t floor_ecall(sgx_enclave_id_t enclave, int index, const void *table,
                                void *marshalled)
{
    static const struct one_ocall_table substitute = {1, floor_ocall};
    original_table = table;
    stamp();
    sgx_status_t status = routes[UNTRACED](enclave, index, &substitute, marshalled);
    stamp();
    return status;
}

static void *run_loop(void *context)
{
    struct loop *loop = context;
    pthread_barrier_wait(&all_threads);
    for (size_t batch = 0; batch < BATCHES; batch++)
        for (int route = 0; route < ROUTE_COUNT; route++) {
            current_route = routes[route];
            loop->batches_ns[route][batch] =
                batch_ns_per_ecall(ecall, loop->enclaves[route], BATCH_ECALLS);
        }
    return NULL;
}

/* The machine's speed drifts by more than the hooks cost, so neighbouring batches are compared. */
static double median_excess(const double *batches_ns, const double *neighbours_ns)
{
    double excesses_ns[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++)
        excesses_ns[batch] = batches_ns[batch] - neighbours_ns[batch];
    qsort(excesses_ns, BATCHES, sizeof *excesses_ns, compare_doubles);
    return excesses_ns[BATCHES / 2];
}

int main(int argc, char **argv)
{
    ecall = argc > 2 ? ecall_named(argv[1]) : NULL;
    unsigned thread_count = ecall ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS) {
        fprintf(stderr, "usage: %s ecall|ocall 1|2\n", argv[0]);
        return 2;
    }
    routes[UNTRACED] = runtime_ecall();
    routes[FLOOR] = floor_ecall;
    routes[TRACED] = logger_ecall();

    static struct loop loops[MOST_THREADS];
    pthread_barrier_init(&all_threads, NULL, thread_count);
    for (unsigned i = 0; i < thread_count; i++) {
        /* The runtime finds an enclave in a list, so the order of creation changes from run to run.
         */
        for (int position = 0; position < ROUTE_COUNT; position++)
            loops[i].enclaves[(position + getpid()) % ROUTE_COUNT] = create_enclave();
        pthread_create(&loops[i].thread, NULL, run_loop, &loops[i]);
    }
    for (unsigned i = 0; i < thread_count; i++)
        pthread_join(loops[i].thread, NULL);
    double untraced_ns = median_excess(loops[0].batches_ns[UNTRACED], (double[BATCHES]){0});
    for (int route = 0; route < ROUTE_COUNT; route++)
        printf("%.1f\n", untraced_ns + median_excess(loops[0].batches_ns[route],
                                                     loops[0].batches_ns[UNTRACED]));
    return 0;
}
