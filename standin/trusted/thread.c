/* Mutexes and condition variables, which make the same ocalls as the SDK's. */
#include <errno.h>

#include "sgx_thread.h"
#include "trusted.h"

sgx_status_t sgx_thread_wait_untrusted_event_ocall(int *result, const void *self);
sgx_status_t sgx_thread_set_untrusted_event_ocall(int *result, const void *waiter);
sgx_status_t sgx_thread_setwait_untrusted_events_ocall(int *result, const void *waiter,
                                                       const void *self);
sgx_status_t sgx_thread_set_multiple_untrusted_events_ocall(int *result, const void **waiters,
                                                            size_t total);

/* The link that points at `thread`, or else the empty one at the end of the queue. */
static struct thread_data **find_link(struct thread_data **queue, const struct thread_data *thread)
{
    while (*queue && *queue != thread)
        queue = &(*queue)->next_waiter;
    return queue;
}

static void join_queue(struct thread_data **queue, struct thread_data *thread)
{
    struct thread_data **link = find_link(queue, thread);
    if (!*link) {
        thread->next_waiter = NULL;
        *link = thread;
    }
}

static void wake(const struct thread_data *thread)
{
    if (thread)
        sgx_thread_set_untrusted_event_ocall(NULL, thread->tcs);
}

int sgx_thread_mutex_init(sgx_thread_mutex_t *mutex, const void *unused)
{
    (void)unused;
    *mutex = (sgx_thread_mutex_t)SGX_THREAD_MUTEX_INITIALIZER;
    return 0;
}

int sgx_thread_mutex_destroy(sgx_thread_mutex_t *mutex)
{
    return mutex->owner || mutex->waiters ? EBUSY : 0;
}

/* Nobody overtakes the queue: a free mutex belongs to its first waiter, even a sleeping one. */
static bool take(sgx_thread_mutex_t *mutex, struct thread_data *self, bool queue_if_busy)
{
    sgx_spin_lock(&mutex->guard);
    bool taken = mutex->owner ? mutex->recursive && mutex->owner == self
                              : !mutex->waiters || mutex->waiters == self;
    if (taken) {
        if (!mutex->owner && mutex->waiters)
            mutex->waiters = mutex->waiters->next_waiter;
        mutex->owner = self;
        mutex->depth++;
    } else if (queue_if_busy) {
        join_queue(&mutex->waiters, self);
    }
    sgx_spin_unlock(&mutex->guard);
    return taken;
}

int sgx_thread_mutex_lock(sgx_thread_mutex_t *mutex)
{
    struct thread_data *self = current_thread();
    while (!take(mutex, self, true))
        sgx_thread_wait_untrusted_event_ocall(NULL, self->tcs);
    return 0;
}

int sgx_thread_mutex_trylock(sgx_thread_mutex_t *mutex)
{
    return take(mutex, current_thread(), false) ? 0 : EBUSY;
}

/* Leaves waking `*next` to the caller. */
static int release(sgx_thread_mutex_t *mutex, struct thread_data **next)
{
    int error = 0;
    sgx_spin_lock(&mutex->guard);
    if (mutex->owner != current_thread()) {
        error = EPERM;
    } else if (--mutex->depth == 0) {
        mutex->owner = NULL;
        *next = mutex->waiters;
    }
    sgx_spin_unlock(&mutex->guard);
    return error;
}

int sgx_thread_mutex_unlock(sgx_thread_mutex_t *mutex)
{
    struct thread_data *next = NULL;
    int error = release(mutex, &next);
    wake(next);
    return error;
}

int sgx_thread_cond_init(sgx_thread_cond_t *cond, const void *unused)
{
    (void)unused;
    *cond = (sgx_thread_cond_t)SGX_THREAD_COND_INITIALIZER;
    return 0;
}

int sgx_thread_cond_destroy(sgx_thread_cond_t *cond)
{
    return cond->waiters ? EBUSY : 0;
}

int sgx_thread_cond_wait(sgx_thread_cond_t *cond, sgx_thread_mutex_t *mutex)
{
    struct thread_data *self = current_thread();
    struct thread_data *next = NULL;
    sgx_spin_lock(&cond->guard);
    int error = release(mutex, &next);
    if (!error)
        join_queue(&cond->waiters, self);
    /* A signal takes us off the queue; any other wake-up is a leftover from the mutex. */
    for (; *find_link(&cond->waiters, self); next = NULL) {
        sgx_spin_unlock(&cond->guard);
        if (next)
            sgx_thread_setwait_untrusted_events_ocall(NULL, next->tcs, self->tcs);
        else
            sgx_thread_wait_untrusted_event_ocall(NULL, self->tcs);
        sgx_spin_lock(&cond->guard);
    }
    sgx_spin_unlock(&cond->guard);
    return error ? error : sgx_thread_mutex_lock(mutex);
}

int sgx_thread_cond_signal(sgx_thread_cond_t *cond)
{
    sgx_spin_lock(&cond->guard);
    struct thread_data *first = cond->waiters;
    if (first)
        cond->waiters = first->next_waiter;
    sgx_spin_unlock(&cond->guard);
    wake(first);
    return 0;
}

int sgx_thread_cond_broadcast(sgx_thread_cond_t *cond)
{
    sgx_spin_lock(&cond->guard);
    size_t count = 0;
    for (const struct thread_data *waiter = cond->waiters; waiter; waiter = waiter->next_waiter)
        count++;
    const void *waiters[count + 1];
    for (size_t i = 0; cond->waiters; cond->waiters = cond->waiters->next_waiter)
        waiters[i++] = cond->waiters->tcs;
    sgx_spin_unlock(&cond->guard);
    if (count)
        sgx_thread_set_multiple_untrusted_events_ocall(NULL, waiters, count);
    return 0;
}
