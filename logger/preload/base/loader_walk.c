/* A child that is forked in the middle of a walk finds the list locked for good. So walks and forks
 * wait for each other, but never for long: a fork may need a lock that the walking thread holds. */
#include "loader_walk.h"

#include "kernel.h"

#include <pthread.h>

#define POLL_NS NS_PER_MS
#define MOST_POLLS 50

static _Atomic int walk_count;
static _Atomic int fork_count;

static void before_fork(void)
{
    fork_count++;
    for (int poll = 0; walk_count && poll < MOST_POLLS; poll++)
        kernel_sleep(POLL_NS);
}

static void after_fork_in_parent(void)
{
    fork_count--;
}

static void after_fork_in_child(void)
{
    fork_count = walk_count = 0;
}

void loader_walk_start(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool loader_walk(object_visitor visit, void *context)
{
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    walk_count++;
    for (int poll = 0; fork_count && poll < MOST_POLLS; poll++) {
        walk_count--;
        kernel_sleep(POLL_NS);
        walk_count++;
    }
    int result = dl_iterate_phdr(visit, context);
    walk_count--;
    kernel_set_signal_mask(signal_mask);
    return result;
}
