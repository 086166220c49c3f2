#include "threads.h"

#include "base/kernel.h"
#include "base/unwind.h"
#include "call_sites.h"
#include "cpu_readings.h"
#include "feature.h"
#include "process.h"
#include "session.h"

#include <sys/prctl.h>

#define MOST_STARTING_THREADS 4096
#define GUESSED_STACK_BYTES ((size_t)256 << 10)
#define MAIN_STACK_BYTES ((size_t)128 << 20) /* the kernel maps nothing else this near */

struct thread_start {
    _Atomic bool in_use;
    uint32_t creator_tid;
    uint32_t routine_entry;
    uint64_t created_ns;
    size_t stack_bytes;
    void *(*routine)(void *);
    void *argument;
};

PER_THREAD struct lane *thread_lane;

/* The serial tells apart threads that had the same tid. */
static PER_THREAD uint32_t serial, serial_process;
static _Atomic uint32_t serial_count;

static PER_THREAD uint64_t since_ns; /* its creation, or else its first event */
static PER_THREAD uint32_t creator_tid, routine_entry;
static PER_THREAD bool has_called;
static PER_THREAD size_t stack_bytes;

static uintptr_t main_thread;
static pthread_key_t end_key;
static bool has_end_key;
static struct thread_start starts[MOST_STARTING_THREADS];

/* Every record of a thread's identity says all that is known, since earlier ones may be dropped. */
static bool write_thread(struct lane *lane, enum thread_moment moment)
{
    if (!process_announce())
        return false;
    if (serial_process != process->entry) {
        if (serial_process || !since_ns) { /* a forked child's thread is a new one */
            since_ns = monotonic_ns();
            creator_tid = routine_entry = 0;
        }
        has_called = false;
        serial = ++serial_count;
        serial_process = process->entry;
    }
    if (moment == THREAD_FIRST_CALL && has_called && !lane->fibre_serial)
        moment = THREAD_LATER;
    struct thread_payload *facts = &lane->state.facts;
    *facts = (struct thread_payload){"", (uint32_t)KERNEL(SYS_gettid), creator_tid, routine_entry,
                                     moment};
    KERNEL(SYS_prctl, PR_GET_NAME, facts->name);
    struct record record = record_of(RECORD_THREAD, since_ns, process->entry, serial);
    if (lane->fibre_serial) {
        facts->creator_tid = facts->tid;
        facts->routine_entry = 0;
        record = record_of(RECORD_THREAD, monotonic_ns(), process->entry, lane->fibre_serial);
    }
    if (lane_write(lane, record, facts, sizeof *facts))
        lane->state.thread = record;
    return lane_has_thread(lane);
}

bool thread_write_identity(struct lane *lane)
{
    if (lane_has_thread(lane))
        return true;
    if (!session_may_try_disk() || !write_thread(lane, THREAD_FIRST_CALL))
        return false;
    has_called = true;
    return true;
}

static void record_on_borrowed(struct lane *lane, struct record record, const void *payload,
                               uint32_t size_bytes)
{
    if (!lane || !write_thread(lane, THREAD_LATER) ||
        !lane_write(lane, record, payload, size_bytes))
        session_count_lost_event();
    if (lane)
        lane_release(lane);
}

void thread_record_fact(struct record record)
{
    record_on_borrowed(lane_borrow_for_facts(), record, NULL, 0);
}

void thread_record_alone(struct record record, const void *payload, uint32_t size_bytes)
{
    record_on_borrowed(lane_take(LANE_BORROWED), record, payload, size_bytes);
}

static void end_thread(void *unused)
{
    (void)unused;
    struct lane *lane = thread_own_lane();
    thread_lane = NULL;
    if (lane && !session_is_closed() && !*session_hold)
        cpu_readings_take_last(lane);
    for (struct lane *first = lane, *next; lane; lane = next) {
        next = lane->sibling == first ? NULL : lane->sibling;
        if (lane->fibre_serial && lane_has_thread(lane))
            lane_write(lane, record_of(RECORD_THREAD_END, monotonic_ns(), 0, 0), NULL, 0);
        lane_release(lane);
    }
    if (process_is_announced() && !session_is_closed())
        thread_record_alone(record_of(RECORD_THREAD_END, monotonic_ns(), 0, 0), NULL, 0);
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

struct lane *thread_add_lane(struct lane *current)
{
    struct lane *lane = lane_take(thread_pointer());
    if (lane) {
        lane->tid = current->tid;
        lane->fibre_serial = ++serial_count;
        lane->sibling = current->sibling ? current->sibling : current;
        current->sibling = lane;
    }
    return lane;
}

/* libc puts a thread's own data at the top of its stack, except for the main thread. */
bool thread_stack_holds(uintptr_t address)
{
    if (thread_pointer() == main_thread)
        return main_stack_top - address < MAIN_STACK_BYTES;
    return thread_pointer() - address < (stack_bytes ? stack_bytes : GUESSED_STACK_BYTES);
}

static size_t stack_bytes_by(const pthread_attr_t *attributes)
{
    pthread_attr_t usual;
    size_t size_bytes = 0;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ? attributes : &usual, &size_bytes);
    pthread_attr_destroy(&usual);
    return size_bytes;
}

static __attribute__((constructor)) void note_main_thread(void)
{
    main_thread = thread_pointer();
}

static void *run_thread(void *context)
{
    struct thread_start *start = context;
    void *(*routine)(void *) = start->routine;
    void *argument = start->argument;
    since_ns = start->created_ns;
    stack_bytes = start->stack_bytes;
    creator_tid = start->creator_tid;
    routine_entry = start->routine_entry;
    /* The lane is only borrowed, so that threads which never make a call hold no lane. */
    struct lane *lane = lane_take(LANE_BORROWED);
    if (lane) {
        write_thread(lane, THREAD_CREATED);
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

int thread_create(__typeof__(&pthread_create) create, pthread_t *thread,
                  const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    struct thread_start *start = process_is_announced() ? take_start() : NULL;
    if (!start)
        return create(thread, attributes, routine, argument);
    start->routine = routine;
    start->argument = argument;
    start->stack_bytes = stack_bytes_by(attributes);
    start->creator_tid = (uint32_t)KERNEL(SYS_gettid);
    start->routine_entry = call_site_of_routine((uintptr_t)routine);
    start->created_ns = monotonic_ns();
    int error = create(thread, attributes, run_thread, start);
    if (error)
        start->in_use = false;
    return error;
}
