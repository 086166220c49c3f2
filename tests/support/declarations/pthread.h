/* For the linter alone: what the test programs use of a library that the stand-in lacks. */
#pragma once

#include <stddef.h>

typedef struct thread *pthread_t;
typedef struct mutex *pthread_mutex_t;
typedef struct condition *pthread_cond_t;
#define PTHREAD_MUTEX_INITIALIZER NULL
#define PTHREAD_COND_INITIALIZER NULL

int pthread_create(pthread_t *thread, const void *options, void *(*run)(void *), void *argument);
int pthread_join(pthread_t thread, void **result);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_cond_signal(pthread_cond_t *condition);
