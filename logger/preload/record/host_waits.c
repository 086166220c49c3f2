#include "host_waits.h"

#include "base/next_symbol.h"
#include "call_stream.h"
#include "process.h"

#include <pthread.h>

static bool is_recording(void)
{
    return session && process_is_announced() && !session_is_closed() && !*session_hold;
}

void host_stretch_end(void)
{
    if (is_recording())
        call_stream_read_cpu_time();
}

static __attribute__((constructor)) void look_up_libc(void)
{
    next_symbols_look_up_early((const char *const[]){"pthread_create", "pthread_join", NULL});
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    host_stretch_end();
    return thread_create(NEXT(pthread_create), thread, attributes, routine, argument);
}

EXPORTED int pthread_join(pthread_t thread, void **result)
{
    host_stretch_end();
    /* A thread in a join wakes nobody, which helps to tell a hang from an idle program. */
    bool is_noted = is_recording();
    if (is_noted)
        call_stream_write(RECORD_JOINING, 1, 0, NULL, 0);
    int error = NEXT(pthread_join)(thread, result);
    host_stretch_end();
    if (is_noted && is_recording())
        call_stream_write(RECORD_JOINING, 0, 0, NULL, 0);
    return error;
}
