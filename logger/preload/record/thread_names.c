#include "thread_names.h"

#include "base/confinement.h"
#include "base/kernel.h"
#include "base/next_symbol.h"
#include "base/text.h"
#include "feature.h"
#include "lane.h"
#include "process.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>

static __typeof__(&prctl) next_prctl;

static __attribute__((constructor)) void look_up_libc(void)
{
    next_prctl = NEXT(prctl);
    next_symbols_look_up_early((const char *const[]){"pthread_setname_np", NULL});
}

static void record_name(uint32_t tid, const char *name)
{
    struct thread_payload payload = {.tid = tid};
    text_append(payload.name, sizeof payload.name, name);
    /* An earlier name is known, so failing here loses no event. */
    lane_write_alone(record_of(RECORD_THREAD_NAME, monotonic_ns(), process->entry, tid), &payload,
                     sizeof payload);
}

void thread_record_own_name(void)
{
    char name[THREAD_NAME_BYTES] = "";
    if (KERNEL(SYS_prctl, PR_GET_NAME, name) == 0)
        record_name((uint32_t)KERNEL(SYS_gettid), name);
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = NEXT(pthread_setname_np)(thread, name);
    clockid_t clock;
    /* The kernel's encoding of a thread's CPU clock is the only public way to its tid. */
    if (!error && process_is_announced() && pthread_getcpuclockid(thread, &clock) == 0)
        record_name((uint32_t) ~(clock >> 3), name);
    return error;
}

/* Allocators and sanitizers may call this before our constructor. */
EXPORTED NOT_SANITIZED int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long words[4];
    for (size_t i = 0; i < 4; i++)
        words[i] = va_arg(list, unsigned long);
    va_end(list);
    if (!next_prctl)
        return (int)kernel_result_for_libc(
            KERNEL(SYS_prctl, option, words[0], words[1], words[2], words[3]));
    bool was_confined = confinement_was_seen();
    confinement_note_prctl(option);
    if (!was_confined && confinement_was_seen())
        TELL_FEATURES(process_confining);
    int result = next_prctl(option, words[0], words[1], words[2], words[3]);
    if (result == 0 && option == PR_SET_NAME && process_is_announced())
        thread_record_own_name();
    return result;
}
