/* The tables `long_stretches` and `host_stretches`. Two readings of a thread's processor time tell
 * how long it was off the CPU between them. That time lies in the stretches between the readings,
 * and usually only one of those can hold it. */
#include "store/long_stretches.h"

#include "base/amounts.h"

/* The two clocks are read this far apart at worst, unless the thread is interrupted. */
#define READING_ERROR_NS 4000
/* A figure is stored if it is right to one part in this many of its stretch. */
#define PRECISION 10
/* Readings come more often than this, unless the logger takes none. */
#define MOST_PENDING 128

/* schema.sql explains these. */
enum cause { CAUSE_NONE, CAUSE_WAITING, CAUSE_BLOCKED, CAUSE_BOTH, CAUSE_AMBIGUOUS, CAUSE_REFUSED };

struct long_stretch {
    int64_t call_id; /* 0 outside any call */
    uint64_t start_ns;
    uint64_t duration_ns;
};

/* What is known of the time between two readings. */
struct interval {
    uint64_t off_cpu_ns;
    uint64_t room_ns;                  /* the most that all its stretches can hold of that */
    const struct long_stretch *holder; /* the one stretch that holds all of it, or NULL */
};

void stretch_note(struct lane *lane, uint64_t start_ns, uint64_t duration_ns)
{
    struct stretches *since = &lane->stretches;
    if (duration_ns < LONG_STRETCH_NS) {
        since->shorter_ns += duration_ns;
    } else if (since->count == MOST_PENDING) {
        since->reading_ns = 0;
    } else if (since->reading_ns) {
        since->pending = grown(since->pending, since->count, sizeof *since->pending);
        since->pending[since->count++] =
            (struct long_stretch){innermost_call(lane).id, start_ns, duration_ns};
    }
}

/* One switch takes one piece of time, which must fit into one stretch. */
static const struct long_stretch *only_stretch_to_fit(const struct stretches *since,
                                                      uint64_t off_cpu_ns)
{
    uint64_t least_ns = off_cpu_ns - off_cpu_ns / PRECISION;
    if (least_ns <= smaller(since->shorter_ns, LONG_STRETCH_NS))
        return NULL;
    const struct long_stretch *found = NULL;
    for (size_t i = 0; i < since->count; i++) {
        if (since->pending[i].duration_ns < least_ns)
            continue;
        if (found)
            return NULL;
        found = &since->pending[i];
    }
    return found;
}

static struct interval interval_until(const struct stretches *since, uint64_t time_ns,
                                      struct cpu_reading reading)
{
    uint64_t off_cpu_ns = excess(time_ns - since->reading_ns, reading.cpu_ns - since->cpu_ns);
    uint64_t switches = reading.blockings + reading.preemptions;
    struct interval interval = {off_cpu_ns > READING_ERROR_NS ? off_cpu_ns : 0, since->shorter_ns,
                                NULL};
    /* With no switch at all, a hypervisor or an interrupt took the time, in any number of pieces.
     */
    if (switches && switches < MANY_SWITCHES)
        interval.room_ns = smaller(interval.room_ns, switches * LONG_STRETCH_NS);
    for (size_t i = 0; i < since->count; i++)
        interval.room_ns += since->pending[i].duration_ns;
    if (switches == 1)
        interval.holder = only_stretch_to_fit(since, interval.off_cpu_ns);
    return interval;
}

/* Returns false if too much of it could also lie in other stretches. */
static bool find_share(const struct interval *interval, const struct long_stretch *stretch,
                       uint64_t *off_cpu_ns)
{
    uint64_t most_ns = smaller(interval->off_cpu_ns, stretch->duration_ns);
    if (interval->holder) {
        *off_cpu_ns = interval->holder == stretch ? most_ns : 0;
        return true;
    }
    uint64_t least_ns = excess(interval->off_cpu_ns, interval->room_ns - stretch->duration_ns);
    double share = (double)stretch->duration_ns / (double)interval->room_ns;
    *off_cpu_ns = smaller((uint64_t)(share * (double)interval->off_cpu_ns), most_ns);
    return excess(most_ns, least_ns) <= stretch->duration_ns / PRECISION;
}

static enum cause cause_of(struct cpu_reading reading)
{
    if (!reading.blockings)
        return CAUSE_WAITING;
    return reading.preemptions ? CAUSE_BOTH : CAUSE_BLOCKED;
}

static void store_pending(const struct stretches *since, uint64_t time_ns,
                          struct cpu_reading reading)
{
    bool is_refused = reading.cpu_ns == CPU_TIME_REFUSED || since->cpu_ns == CPU_TIME_REFUSED;
    struct interval interval = interval_until(since, time_ns, reading);
    for (size_t i = 0; i < since->count; i++) {
        const struct long_stretch *stretch = &since->pending[i];
        uint64_t off_cpu_ns = 0;
        enum cause cause = is_refused ? CAUSE_REFUSED : CAUSE_AMBIGUOUS;
        if (!is_refused && find_share(&interval, stretch, &off_cpu_ns))
            cause = off_cpu_ns ? cause_of(reading) : CAUSE_NONE;
        struct sql_value off_cpu = INT_IF(cause < CAUSE_AMBIGUOUS, off_cpu_ns);
        if (stretch->call_id)
            STORE_SQL("INSERT INTO long_stretches VALUES (?, ?, ?, ?, ?)", INT(stretch->call_id),
                      INT(stretch->start_ns), INT(stretch->duration_ns), off_cpu, INT(cause));
        else if (since->thread_id)
            STORE_SQL("INSERT INTO host_stretches VALUES (?, ?, ?, ?, ?)", INT(since->thread_id),
                      INT(stretch->start_ns), INT(stretch->duration_ns), off_cpu, INT(cause));
    }
}

static bool add_reading(struct lane *lane, const struct event *event)
{
    struct cpu_reading reading = cpu_reading_of(event->first, event->second);
    struct stretches *since = &lane->stretches;
    uint64_t time_ns = event->time_ns > since->start_ns ? event->time_ns : since->start_ns;
    stretch_end(lane, time_ns);
    /* A lane passes from thread to thread, and each has its own processor time. */
    if (since->reading_ns && since->thread_id == lane->thread_id)
        store_pending(since, time_ns, reading);
    *since = (struct stretches){.start_ns = time_ns,
                                .reading_ns = time_ns,
                                .cpu_ns = reading.cpu_ns,
                                .thread_id = lane->thread_id,
                                .pending = since->pending};
    return true;
}

REGISTER_TABLE(.handlers[RECORD_CPU_READING] = add_reading)
