/* Takes the logger's place, and offers the hooks bad memory. The first argument says which. */
#include <sys/mman.h>

#include "enclave_u.h"
#include "host.h"
#include "method_tree.h"

enum { EVENTS = 128, PAGE_BYTES = 4096 };

static struct method_directory directory;
static struct method_view *const view = &directory.threads[0].view;
static const char *lie;
static void *secret;
static uint32_t running;

static int tells(const char *name)
{
    return strcmp(lie, name) == 0;
}

uint64_t sgxperf_methods_attach(uint32_t format, uint64_t host_stack, uint64_t *first_place)
{
    *first_place = PLACE(PLACE_ENCLAVE_FUNCTION, format, 0);
    if (secret && tells("directory"))
        return (uint64_t)secret;
    directory.thread_count = tells("threads") ? UINT64_MAX : 1;
    directory.threads[0].host_stack = host_stack + PAGE_BYTES;
    return (uint64_t)&directory;
}

/* Small and large numbers alike, while calls are open. */
void ocall_visit(void)
{
    static uint64_t state = 1;
    volatile uint32_t *words = (volatile uint32_t *)view->tree;
    for (size_t i = 0; tells("noise") && i < METHOD_TREE_BYTES(FEWEST_NODES - 1, EVENTS) / 4; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        words[i] = (uint32_t)((state >> 32) >> (state >> 20 & 63));
    }
    if (tells("noise"))
        view->tree->is_paused = 0;
}

/* It ends where an inaccessible gigabyte begins, so a stray access ends the program. */
static struct method_tree *fenced_tree(void)
{
    size_t size_bytes = METHOD_TREE_BYTES(FEWEST_NODES - 1, EVENTS);
    size_t mapped_bytes = (size_bytes / PAGE_BYTES + 1) * PAGE_BYTES;
    char *start = mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, mapped_bytes, PROT_READ | PROT_WRITE) != 0)
        exit(EXIT_FAILURE);
    struct method_tree *tree = (struct method_tree *)(start + mapped_bytes - size_bytes);
    tree->node_count = FIRST_FREE_NODE;
    tree->nodes[ROOT_NODE].frame = tree->nodes[CALIBRATION_NODE].frame = BOUNDARY_FRAME;
    return tree;
}

int main(int count, char **words)
{
    lie = words[count - 1];
    struct method_tree *tree = fenced_tree();
    sgx_enclave_id_t enclave = create_enclave();
    CHECK(ecall_secret_address(enclave, (uint64_t *)&secret));

    *view = (struct method_view){tree, &running, NULL, FEWEST_NODES - 1, EVENTS};
    if (tells("directory"))
        directory.thread_count = 0; /* so that the enclave asks again */
    if (tells("tree"))
        view->tree = secret;
    if (tells("nodes") || tells("events"))
        view->tree = (struct method_tree *)((char *)secret - (1 << 29));
    if (tells("nodes"))
        view->node_mask = MOST_NODES - 1;
    if (tells("events"))
        view->event_capacity = UINT32_MAX;
    if (tells("tiny"))
        view->node_mask = 1;
    if (tells("hold"))
        view->hold = secret;
    if (tells("counter"))
        view->counter = secret;

    int result = 0, is_intact = 0;
    for (int i = 0; i < 200; i++) {
        CHECK(ecall_outer(enclave));
        CHECK(ecall_fib(enclave, &result, 10));
    }
    CHECK(ecall_secret_is_intact(enclave, &is_intact));
    printf("%d %s %s\n", result, is_intact ? "intact" : "overwritten",
           tree->node_count == FIRST_FREE_NODE ? "refused" : "recorded");
    return 0;
}
