#include <pthread.h>

#include "enclave_t.h"

#define MOST_THREADS 8

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

/* Returns how many could be started. None ends before all have been tried. */
int ecall_fan_out(int threads)
{
    pthread_t started[MOST_THREADS];
    int count = 0;
    pthread_mutex_lock(&gate);
    for (int i = 0; i < threads && i < MOST_THREADS; i++)
        count += pthread_create(&started[count], NULL, pass_gate, NULL) == 0;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < count; i++)
        pthread_join(started[i], NULL);
    return count;
}
