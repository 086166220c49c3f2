#include "cpu_readings.h"

#include "base/confinement.h"
#include "base/kernel.h"

#include <sys/resource.h>

/* A reading takes about two microseconds, so they grow rare while all calls are short. */
#define SHORTEST_INTERVAL_NS LONG_STRETCH_NS
#define LONGEST_INTERVAL_OFF_CPU_NS (4 * LONG_STRETCH_NS)
#define LONGEST_INTERVAL_NS (64 * LONG_STRETCH_NS)
#define MOST_READINGS_AT_ONCE 3

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

/* After a long stretch more are likely, and each should end with a reading of its own. */
static uint32_t next_interval_ns(const struct cpu_readings *last, uint64_t now_ns, uint64_t cpu_ns)
{
    if (now_ns >= last->due_ns + LONG_STRETCH_NS)
        return SHORTEST_INTERVAL_NS;
    uint64_t elapsed_ns = now_ns - (last->due_ns - last->interval_ns);
    bool was_off_cpu = elapsed_ns >= cpu_ns - last->cpu_ns + LONG_STRETCH_NS;
    return at_most(2 * last->interval_ns,
                   was_off_cpu ? LONGEST_INTERVAL_OFF_CPU_NS : LONGEST_INTERVAL_NS);
}

/* Returns the reading's time. */
static uint64_t take_reading(struct lane *lane)
{
    struct cpu_readings *last = &lane->cpu_readings;
    bool is_allowed = !confinement_is_the_programs_own();
    uint64_t now_ns = lane_now_ns(lane);
    struct rusage usage = {0};
    struct timespec cpu_time = {0};
    /* The scheduler often takes the CPU away as the second call returns. In this order, that switch
     * and the time that it costs both count for the next reading. */
    is_allowed = is_allowed && KERNEL(SYS_getrusage, RUSAGE_THREAD, &usage) == 0 &&
                 KERNEL(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &cpu_time) == 0;
    struct cpu_readings next = {
        .cpu_ns = ns_of(cpu_time),
        .blockings = (uint32_t)usage.ru_nvcsw,
        .preemptions = (uint32_t)usage.ru_nivcsw,
    };
    next.interval_ns =
        is_allowed ? next_interval_ns(last, now_ns, next.cpu_ns) : LONGEST_INTERVAL_NS;
    next.due_ns = now_ns + next.interval_ns;
    struct cpu_reading reading = {
        .cpu_ns = is_allowed ? next.cpu_ns : CPU_TIME_REFUSED,
        .blockings = at_most(next.blockings - last->blockings, MANY_SWITCHES),
        .preemptions = at_most(next.preemptions - last->preemptions, MANY_SWITCHES),
    };
    lane_append(lane, record_of_cpu_reading(now_ns, reading));
    *last = next;
    return now_ns;
}

void cpu_readings_keep_up(struct lane *lane)
{
    uint64_t due_ns = lane->cpu_readings.due_ns;
    /* A reading that lost the CPU is repeated, so that the next call is not blamed for it. */
    for (int i = 0;
         i < MOST_READINGS_AT_ONCE && lane_now_ns(lane) >= due_ns && lane_make_room(lane, 3); i++)
        due_ns = take_reading(lane) + LONG_STRETCH_NS;
}

void cpu_readings_take(struct lane *lane)
{
    lane->cpu_readings.due_ns = 0;
    cpu_readings_keep_up(lane);
}

void cpu_readings_take_last(struct lane *lane)
{
    if (!lane->is_writing && !lane->depth && !lane->owed_ends && lane_has_thread(lane))
        cpu_readings_keep_up(lane);
}
