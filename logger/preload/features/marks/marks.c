/* Phases, pauses and resumptions that the program asks for, through sgxperf.h. */
#include "base/text.h"
#include "record/feature.h"
#include "record/lane.h"
#include "record/session.h"

#include <string.h>

#define MOST_EARLY_MARKS 64
#define MARK_NAME_BYTES 256

struct mark {
    uint64_t time_ns;
    enum mark_kind kind;
    char name[MARK_NAME_BYTES];
};

/* Past the limit, the last slot holds the newest: that one is still in force. */
static struct mark early_marks[MOST_EARLY_MARKS];
static _Atomic uint32_t early_mark_count;

static void apply(const struct mark *mark)
{
    uint32_t is_pause = mark->kind == MARK_PAUSE;
    if (mark->kind != MARK_PHASE && atomic_exchange(&session->paused, is_pause) == is_pause)
        return;
    uint32_t name_bytes = mark->kind == MARK_PHASE ? (uint32_t)strlen(mark->name) + 1 : 0;
    if (!lane_write_fact(record_of(RECORD_MARK, mark->time_ns, mark->kind, 0), mark->name,
                         name_bytes))
        session_count_lost_event();
    if (mark->kind == MARK_PHASE) {
        session->phase_start_ns = mark->time_ns;
        TELL_FEATURES(phase_begun);
    }
}

static bool apply_early_marks(void)
{
    for (uint32_t i = 0; session && i < early_mark_count && i < MOST_EARLY_MARKS; i++)
        apply(&early_marks[i]);
    return session;
}

const struct feature marks_feature = {.start = apply_early_marks};

EXPORTED void sgxperf_logger_mark(const char *kind, const char *name)
{
    struct mark mark = {.time_ns = monotonic_ns(), .kind = MARK_PHASE};
    if (strcmp(kind, "pause") == 0)
        mark.kind = MARK_PAUSE;
    else if (strcmp(kind, "resume") == 0)
        mark.kind = MARK_RESUME;
    text_append(mark.name, sizeof mark.name, name ? name : "");
    if (session) {
        apply(&mark);
    } else {
        uint32_t slot = early_mark_count++;
        early_marks[slot < MOST_EARLY_MARKS ? slot : MOST_EARLY_MARKS - 1] = mark;
    }
}
