#include "paging_lane.h"

#include "base/memory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEGMENT_BYTES (256 << 10)
#define SEGMENT_RECORDS (SEGMENT_BYTES / sizeof(struct record))
#define EVENT_RECORDS (1 + payload_slots(sizeof(struct paging_event)))

static void publish(struct paging_lane *lane, struct record record)
{
    __atomic_store_n(&lane->segment[lane->position].head, record.head, __ATOMIC_RELEASE);
}

/* The space is claimed first, so that a store cannot raise SIGBUS. The mapping holds the lock. */
static bool begin_segment(struct paging_lane *lane)
{
    if (!lane->number)
        lane->number = ++lane->spool->session->lane_count;
    SCOPED char *name = formatted("%u.%u", lane->number, lane->segment_count);
    int file = spool_create_file(lane->spool, name, O_RDWR);
    if (file < 0)
        return false;
    struct record *segment = MAP_FAILED;
    if (flock(file, LOCK_SH) == 0 && posix_fallocate(file, 0, SEGMENT_BYTES) == 0)
        segment = mmap(NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (segment == MAP_FAILED)
        return false;
    if (lane->segment)
        publish(lane, record_of(RECORD_NEXT_SEGMENT, 0, 0, 0));
    paging_lane_close(lane);
    lane->segment = segment;
    lane->position = 0;
    lane->segment_count++;
    return true;
}

bool paging_lane_append(struct paging_lane *lane, const struct paging_event *event)
{
    bool has_room = lane->segment && lane->position + EVENT_RECORDS < SEGMENT_RECORDS;
    if (!has_room && !begin_segment(lane))
        return false;
    struct record record = record_of(RECORD_PAGING, event->time_ns, 0, 0);
    publish(lane,
            record_with_payload(lane->segment + lane->position, record, event, sizeof *event));
    lane->position += EVENT_RECORDS;
    return true;
}

void paging_lane_close(struct paging_lane *lane)
{
    if (lane->segment)
        munmap(lane->segment, SEGMENT_BYTES);
    lane->segment = NULL;
}
