#include "threads.h"

#include "base/kernel.h"
#include "base/text.h"
#include "call_sites.h"
#include "feature.h"
#include "process.h"
#include "session.h"

#include <pthread.h>
#include <sys/prctl.h>

#define MOST_STARTING_THREADS 4096

struct thread_start {
    _Atomic bool in_use;
    struct thread_payload payload;
    uint64_t created_ns;
    void *(*routine)(void *);
    void *argument;
};

PER_THREAD struct lane *thread_lane;

/* The serial tells apart threads that had the same tid. */
static PER_THREAD uint32_t serial;
static _Atomic uint32_t serial_count;

static pthread_key_t end_key;
static bool has_end_key;
static struct thread_start starts[MOST_STARTING_THREADS];

static bool write_thread(struct lane *lane, uint64_t time_ns, struct thread_payload payload)
{
    if (!process_announce())
        return false;
    if (!serial)
        serial = ++serial_count;
    payload.tid = (uint32_t)KERNEL(SYS_gettid);
    KERNEL(SYS_prctl, PR_GET_NAME, payload.name);
    lane->thread_is_written = lane_write(
        lane, record_of(RECORD_THREAD, time_ns, process->entry, serial), &payload, sizeof payload);
    return lane->thread_is_written;
}

bool thread_write_identity(struct lane *lane)
{
    return lane->thread_is_written ||
           (session_may_try_disk() &&
            write_thread(lane, monotonic_ns(), (struct thread_payload){0}));
}

void thread_record_alone(struct record record)
{
    struct lane *lane = lane_take(LANE_BORROWED);
    if (!lane || !thread_write_identity(lane) || !lane_write(lane, record, NULL, 0))
        session_count_lost_event();
    if (lane)
        lane_release(lane);
}

static void end_thread(void *unused)
{
    (void)unused;
    struct lane *lane = thread_own_lane();
    thread_lane = NULL;
    if (lane)
        lane_release(lane);
    if (process_is_announced() && !session_is_closed())
        thread_record_alone(record_of(RECORD_THREAD_END, monotonic_ns(), 0, 0));
}

static void watch_for_end(void)
{
    if (has_end_key)
        pthread_setspecific(end_key, &end_key);
}

void threads_start(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

struct lane *thread_take_lane(void)
{
    TELL_FEATURES(thread_first_call);
    struct lane *lane = lane_take(thread_pointer());
    if (lane) {
        lane->tid = (uint32_t)KERNEL(SYS_gettid);
        watch_for_end();
    }
    return thread_lane = lane;
}

static void record_name(uint32_t tid)
{
    char path[48] = "/proc/self/task/";
    TEXT_APPEND(path, DECIMAL(tid), "/comm");
    struct thread_payload payload = {.tid = tid};
    /* An earlier name is known, so failing here loses no event. */
    if (kernel_read_text(path, payload.name, sizeof payload.name))
        lane_write_alone(record_of(RECORD_THREAD_NAME, monotonic_ns(), process->entry, tid),
                         &payload, sizeof payload);
}

void threads_record_names(void)
{
    for (uint32_t position = 0; position < lane_pool->used_count; position++)
        if (lane_pool->lanes[position].tid)
            record_name(lane_pool->lanes[position].tid);
}

static __attribute__((constructor)) void look_up_libc(void)
{
    next_symbols_look_up_early((const char *const[]){"pthread_create", "pthread_setname_np", NULL});
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = NEXT(pthread_setname_np)(thread, name);
    clockid_t clock;
    /* The kernel's encoding of a thread's CPU clock is the only public way to its tid. */
    if (!error && process_is_announced() && pthread_getcpuclockid(thread, &clock) == 0)
        record_name((uint32_t) ~(clock >> 3));
    return error;
}

static void *run_thread(void *context)
{
    struct thread_start *start = context;
    void *(*routine)(void *) = start->routine;
    void *argument = start->argument;
    /* The lane is only borrowed, so that threads which never make a call hold no lane. */
    struct lane *lane = lane_take(LANE_BORROWED);
    if (lane) {
        write_thread(lane, start->created_ns, start->payload);
        lane_release(lane);
    }
    start->in_use = false;
    watch_for_end();
    TELL_FEATURES(thread_started);
    return routine(argument);
}

static struct thread_start *take_start(void)
{
    for (size_t i = 0; i < MOST_STARTING_THREADS; i++)
        if (!starts[i].in_use && !atomic_exchange(&starts[i].in_use, true))
            return &starts[i];
    return NULL;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    __typeof__(&pthread_create) create = NEXT(pthread_create);
    struct thread_start *start = process_is_announced() ? take_start() : NULL;
    if (!start)
        return create(thread, attributes, routine, argument);
    start->routine = routine;
    start->argument = argument;
    start->payload.creator_tid = (uint32_t)KERNEL(SYS_gettid);
    start->payload.routine_entry = call_site_of_routine((uintptr_t)routine);
    start->created_ns = monotonic_ns();
    int error = create(thread, attributes, run_thread, start);
    if (error)
        start->in_use = false;
    return error;
}
