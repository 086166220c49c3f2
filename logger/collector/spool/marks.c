#include "spool/marks.h"

#include "base/machine.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PARTIAL_MARK "partial-mark"

static bool write_lane(const struct spool *spool, const struct record *slots, size_t size_bytes)
{
    SCOPED char *lane_name = formatted("%u.0", ++spool->session->lane_count);
    int file = spool_create_file(spool, PARTIAL_MARK, O_WRONLY | O_TRUNC);
    if (file < 0)
        return false;
    errno = ENOSPC; /* a short write sets none */
    bool is_written = write(file, slots, size_bytes) == (ssize_t)size_bytes &&
                      renameat(spool->folder, PARTIAL_MARK, spool->folder, lane_name) == 0;
    close(file);
    return is_written;
}

bool mark_write(const struct spool *spool, enum mark_kind kind, const char *name)
{
    struct session_header *session = spool->session;
    uint32_t is_pause = kind == MARK_PAUSE;
    uint64_t time_ns = monotonic_ns();
    if (kind != MARK_PHASE && atomic_exchange(&session->paused, is_pause) == is_pause)
        return true;

    uint32_t name_bytes = (uint32_t)strlen(name) + 1;
    size_t slot_count = payload_slots(name_bytes) + 2; /* the record, and a zero at the end */
    SCOPED struct record *slots = allocate_zeroed(slot_count, SLOT_BYTES);
    slots[0] =
        record_with_payload(slots, record_of(RECORD_MARK, time_ns, kind, 0), name, name_bytes);
    if (!write_lane(spool, slots, slot_count * SLOT_BYTES))
        return false;
    if (kind == MARK_PHASE)
        session->phase_start_ns = time_ns;
    return true;
}
