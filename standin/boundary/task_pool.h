/* Switchless calls: callers post tasks in host memory, and workers on the other side poll. */
#ifndef STANDIN_TASK_POOL_H
#define STANDIN_TASK_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "sgx_error.h"
#include "sgx_uswitchless.h"

enum { POOL_TASKS = 16 };
enum { TASK_FREE, TASK_CLAIMED, TASK_POSTED, TASK_TAKEN, TASK_DONE };

struct task {
    atomic_int state;
    unsigned index;
    void *ms;
    sgx_status_t status;
};

struct task_pool {
    struct task tasks[POOL_TASKS];
    uint64_t workers;
    uint64_t retries_before_fallback;
    uint64_t retries_before_sleep;
    atomic_uint posted; /* sleeping workers watch this count */
    atomic_bool unreported_miss;
    atomic_bool stopping;
    sgx_uswitchless_worker_stats_t stats;
};

struct task_pools {
    struct task_pool ecalls;
    struct task_pool ocalls;
};

static inline bool task_move(struct task *task, int from, int to)
{
    return task->state == from && atomic_compare_exchange_strong(&task->state, &from, to);
}

static inline bool task_pool_miss(struct task_pool *pool)
{
    __atomic_add_fetch(&pool->stats.missed, 1, __ATOMIC_RELAXED);
    pool->unreported_miss = true;
    return false;
}

/* False if no worker took the call in time: the caller must then make an ordinary one. */
static inline bool task_pool_call(struct task_pool *pool, unsigned index, void *ms,
                                  sgx_status_t *status)
{
    if (!pool->workers)
        return task_pool_miss(pool);
    struct task *task = pool->tasks;
    while (!task_move(task, TASK_FREE, TASK_CLAIMED))
        if (++task == pool->tasks + POOL_TASKS)
            return task_pool_miss(pool);
    task->index = index;
    task->ms = ms;
    task->state = TASK_POSTED;
    pool->posted++;
    for (uint64_t retries = 0; task->state != TASK_DONE; retries++) {
        if (retries >= pool->retries_before_fallback && task_move(task, TASK_POSTED, TASK_FREE))
            return task_pool_miss(pool);
        __builtin_ia32_pause();
    }
    *status = task->status;
    task->state = TASK_FREE;
    __atomic_add_fetch(&pool->stats.processed, 1, __ATOMIC_RELAXED);
    return true;
}

static inline bool task_pool_has_work(const struct task_pool *pool)
{
    for (size_t i = 0; i < POOL_TASKS; i++)
        if (pool->tasks[i].state == TASK_POSTED)
            return true;
    return false;
}

typedef sgx_status_t task_runner(const void *context, unsigned index, void *ms);

/* Returns when the pool has been idle for a while, or is stopping. */
static inline void task_pool_serve(struct task_pool *pool, task_runner *run, const void *context)
{
    for (uint64_t retries = 0; retries < pool->retries_before_sleep && !pool->stopping; retries++) {
        for (struct task *task = pool->tasks; task < pool->tasks + POOL_TASKS; task++) {
            if (task_move(task, TASK_POSTED, TASK_TAKEN)) {
                task->status = run(context, task->index, task->ms);
                task->state = TASK_DONE;
                retries = 0;
            }
        }
        __builtin_ia32_pause();
    }
}

#endif
