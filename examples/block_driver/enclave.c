/* A user-space block driver in the manner of SPDK, ported to an enclave without a second look.
 * Its queues may be shared between processes, so it notes who owns each request. */
#include <stdbool.h>

#include "enclave_t.h"

enum { BLOCKS = 64, BLOCK_WORDS = 64, QUEUE_DEPTH = 16, READS_IN_TEN = 8 };

struct request {
    int owner;
    bool is_read;
    uint64_t number;
};

static uint64_t device[BLOCKS][BLOCK_WORDS];
static struct request queue[QUEUE_DEPTH];
static unsigned queued;

/* Outside an enclave this costs next to nothing. */
static int current_process(void)
{
    int pid = -1;
    ocall_getpid(&pid);
    return pid;
}

static struct request *allocate_request(void)
{
    struct request *request = &queue[queued++];
    request->owner = current_process();
    return request;
}

static void submit(uint64_t number)
{
    struct request *request = allocate_request();
    request->is_read = number % 10 < READS_IN_TEN;
    request->number = number;
}

static uint64_t read_block(const uint64_t *block)
{
    uint64_t checksum = 0;
    for (int i = 0; i < BLOCK_WORDS; i++)
        checksum = checksum * 31 + block[i];
    return checksum;
}

static void write_block(uint64_t *block, uint64_t seed)
{
    for (int i = 0; i < BLOCK_WORDS; i++)
        block[i] = seed * (uint64_t)(i + 1);
}

static bool is_ours(const struct request *request)
{
    return request->owner == current_process();
}

static uint64_t complete(const struct request *request)
{
    uint64_t *block = device[request->number * 7 % BLOCKS];
    if (!is_ours(request))
        return 0;
    if (request->is_read)
        return read_block(block);
    write_block(block, request->number);
    return 0;
}

static uint64_t poll_completions(void)
{
    uint64_t checksum = 0;
    for (unsigned i = 0; i < queued; i++)
        checksum += complete(&queue[i]);
    queued = 0;
    return checksum;
}

uint64_t ecall_run_requests(uint64_t first, uint32_t count)
{
    uint64_t checksum = 0;
    for (uint32_t i = 0; i < count; i++) {
        submit(first + i);
        if (queued == QUEUE_DEPTH || i + 1 == count)
            checksum += poll_completions();
    }
    return checksum;
}
