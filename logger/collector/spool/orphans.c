#include "spool/orphans.h"

#include "base/id_map.h"
#include "base/machine.h"
#include "base/memory.h"
#include "spool/chunk_lanes.h"
#include "spool/chunks.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* Looking through /proc takes at most about one part in this many of our time. */
#define SCAN_TIME_PART 100
#define SHORTEST_PAUSE_NS 20000000

/* A process may fork into a namespace of its own, where we would take its pid for another's. */
static struct id_map nested_pids;
static uint64_t scanned_ns, next_scan_ns;

static void note_process(const char *pid_name)
{
    SCOPED char *path = formatted("/proc/%s/status", pid_name);
    FILE *status = fopen(path, "re");
    if (!status)
        return;
    SCOPED char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, status) > 0;) {
        const char *last_field = strrchr(line, '\t');
        uint64_t number = last_field ? strtoull(last_field, NULL, 10) : 0;
        if (strncmp(line, "NSpid:", 6) == 0 && last_field != strchr(line, '\t') && number &&
            !id_map_find(&nested_pids, number))
            id_map_add(&nested_pids, number, (struct id_pair){0});
    }
    (void)fclose(status);
}

static void scan_processes(void)
{
    scanned_ns = monotonic_ns();
    id_map_clear(&nested_pids);
    DIR *listing = machine_proc_has_our_pids() ? opendir("/proc") : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            note_process(entry->d_name);
    if (listing)
        closedir(listing);
    next_scan_ns = monotonic_ns() + SCAN_TIME_PART * (monotonic_ns() - scanned_ns);
}

static bool has_no_process(uint32_t pid)
{
    return kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}

static bool is_ours_to_judge(const struct spool *spool, uint32_t owner)
{
    static int64_t own_namespace;
    if (!own_namespace)
        own_namespace = machine_pid_namespace();
    return owner && owner <= INT32_MAX && spool->session->pid_namespace == own_namespace;
}

static bool owner_may_be_gone(const struct spool *spool, uint32_t owner)
{
    return owner == OWNER_GONE || (is_ours_to_judge(spool, owner) && has_no_process(owner));
}

bool owner_is_gone(const struct spool *spool, uint32_t owner, uint64_t known_ns)
{
    if (!owner_may_be_gone(spool, owner))
        return false;
    if (scanned_ns < known_ns && monotonic_ns() >= next_scan_ns)
        scan_processes();
    return scanned_ns >= known_ns && !id_map_find(&nested_pids, owner);
}

/* Finds the end of the records, and clears what the owner had half written. */
static void mend(const struct spool *spool, uint32_t number)
{
    struct shared_lane *shared = &spool->session->shared_lanes[number];
    struct lane_reader reader = chunk_lane_reader(spool, number);
    if (shared->newest_place)
        lane_reader_move(&reader, shared->newest_place, FIRST_RECORD_SLOT);
    for (struct event event; lane_reader_next(&reader, spool, &event);) {
    }
    if (reader.slots && reader.position < reader.slot_count) {
        memset((void *)(reader.slots + reader.position), 0,
               (reader.slot_count - reader.position) * SLOT_BYTES);
        if (shared->spare_chunk == chunk_at(reader.segment) + 1)
            shared->spare_chunk = 0;
        shared->newest_place = reader.segment;
        shared->ready_slots = (uint16_t)reader.slot_count;
        shared->released_slot = (uint16_t)reader.position;
    }
    if (!reader.segment || reader.position < reader.slot_count)
        shared->owner = 0;
    lane_reader_close(&reader);
}

void orphans_free(const struct spool *spool)
{
    static uint64_t next_look_ns;
    static uint32_t owners[MOST_LANES];
    if (monotonic_ns() < next_look_ns)
        return;
    uint32_t count = shared_lane_count(spool->session), living = 0;
    for (uint32_t number = 0; number < count; number++)
        owners[number] = spool->session->shared_lanes[number].owner;
    uint64_t now_ns = monotonic_ns();
    next_look_ns = now_ns + SHORTEST_PAUSE_NS;
    for (uint32_t number = 0; number < count; number++) {
        if (!owners[number] || owners[number] == living)
            continue;
        if (!owner_is_gone(spool, owners[number], now_ns))
            living = owners[number];
        else if (spool->session->shared_lanes[number].owner == owners[number])
            mend(spool, number);
    }
}
