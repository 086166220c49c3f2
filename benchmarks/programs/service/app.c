/* Usage: app unchanged|more-ocalls|slower-ecall|slow-tail|blocked-tail */
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"

enum { REQUESTS = 500, WRITES = 5, COUNTS = 1000 };
/* In a tail, one signature in 40 takes 40 times as long, or one read waits as long as 40 requests
 * take. The first doubles the time of its ecall, and the second that of all requests. */
enum { TAIL_PERIOD = 40 };

static sgx_enclave_id_t enclave;
static int device;
static useconds_t next_read_us;

void ocall_log(void)
{
}

void ocall_read(void)
{
    char block[4096];
    if (next_read_us)
        usleep(next_read_us);
    if (read(device, block, sizeof block) < 0)
        abort();
}

void ocall_write(void)
{
    if (write(device, "", 1) < 0)
        abort();
}

static void *count(void *unused)
{
    for (int done = 0; done < COUNTS; done++)
        CHECK(ecall_count(enclave));
    return unused;
}

static long cpu_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "unchanged";
    int writes = WRITES + (strcmp(variant, "more-ocalls") == 0);
    int effort = 1 + (strcmp(variant, "slower-ecall") == 0);
    device = open("/dev/zero", O_RDWR);
    enclave = create_enclave();
    CHECK(ecall_start(enclave));
    long since_us = cpu_time_us();
    for (int request = 0; request < REQUESTS; request++) {
        int is_rare = request % TAIL_PERIOD == TAIL_PERIOD - 1;
        next_read_us = 0;
        if (is_rare && strcmp(variant, "blocked-tail") == 0) {
            next_read_us = (useconds_t)(cpu_time_us() - since_us);
            since_us = cpu_time_us();
        }
        int is_slow = is_rare && strcmp(variant, "slow-tail") == 0;
        CHECK(ecall_ping(enclave));
        CHECK(ecall_parse(enclave));
        CHECK(ecall_handle_request(enclave, writes));
        CHECK(ecall_sign(enclave, is_slow ? TAIL_PERIOD : effort));
        if (request % 100 == 0)
            CHECK(ecall_compact(enclave));
    }
    pthread_t other;
    if (pthread_create(&other, NULL, count, NULL) != 0)
        abort();
    count(NULL);
    pthread_join(other, NULL);
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}
