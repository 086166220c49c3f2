#include "lane.h"

#include "base/kernel.h"
#include "base/memory.h"
#include "chunks.h"
#include "session.h"
#include "spool_files.h"

#include <errno.h>
#include <sys/prctl.h>

#define LANES_PER_BLOCK 8
/* Mapping a page anew takes some microseconds, so a chunk that is not near is made ready in
 * halves. A thread that makes few calls begins with one page. */
#define LARGEST_FAR_STEP_BYTES (CHUNK_BYTES / 2)
#define SHORTEST_RECORDED_STALL_NS 20000

_Atomic uint32_t known_ecall_generation;

/* A forked child finds all this zeroed, and its parent's lanes too. It never uses those again, so a
 * pointer to one leads to a lane that has no room. */
static struct {
    _Atomic uint32_t owner;
    struct lane *_Atomic blocks[MOST_LANES / LANES_PER_BLOCK];
} * own;

uint32_t lanes_owner(void)
{
    if (!own->owner)
        own->owner = attachment.is_pid_foreign ? OWNER_FOREIGN : (uint32_t)KERNEL(SYS_getpid);
    return own->owner;
}

bool lanes_start(void)
{
    /* Lanes that have our pid were left by the program that called exec. */
    uint32_t pid = (uint32_t)KERNEL(SYS_getpid);
    for (uint32_t number = 0; number < shared_lane_count(session) && !attachment.is_pid_foreign;
         number++)
        atomic_compare_exchange_strong(&session->shared_lanes[number].owner, &(uint32_t){pid},
                                       OWNER_GONE);
    own = fork_wiped_allocate(sizeof *own);
    return own;
}

static uint32_t number_of(const struct lane *lane)
{
    return (uint32_t)(lane->shared - session->shared_lanes);
}

struct lane *lane_after(const struct lane *lane)
{
    for (uint32_t number = lane ? number_of(lane) + 1 : 0; number < shared_lane_count(session);
         number++) {
        struct lane *block = own ? own->blocks[number / LANES_PER_BLOCK] : NULL;
        if (block && block[number % LANES_PER_BLOCK].shared)
            return &block[number % LANES_PER_BLOCK];
    }
    return NULL;
}

void lanes_forget_ecalls(void)
{
    known_ecall_generation++;
    for (struct lane *lane = NULL; session && (lane = lane_after(lane));)
        for (size_t i = 0; i < KNOWN_ECALLS; i++)
            __atomic_store_n(&lane->known_ecalls[i].return_address, 0, __ATOMIC_RELAXED);
}

static struct lane *own_part_of(uint32_t number)
{
    struct lane *_Atomic *block = &own->blocks[number / LANES_PER_BLOCK];
    if (!*block)
        atomic_compare_exchange_strong(block, &(struct lane *){NULL},
                                       fork_wiped_allocate(LANES_PER_BLOCK * sizeof(struct lane)));
    return *block ? *block + number % LANES_PER_BLOCK : NULL;
}

static bool claim_shared(uint32_t number, enum lane_kind kind)
{
    struct shared_lane *shared = &session->shared_lanes[number];
    if (shared->owner || (shared->kind && shared->kind != kind) ||
        !atomic_compare_exchange_strong(&shared->owner, &(uint32_t){0}, lanes_owner()))
        return false;
    if (!shared->kind)
        shared->kind = kind;
    if (shared->kind == kind)
        return true;
    shared->owner = 0;
    return false;
}

static bool add_shared(uint32_t number)
{
    if (number >= session->lane_capacity ||
        spool_claim_space(&session->shared_lanes[number], sizeof(struct shared_lane)) != 0)
        return false;
    atomic_compare_exchange_strong(&session->shared_lane_count, &(uint32_t){number}, number + 1);
    return true;
}

static struct chunk_header *header_of(const struct lane *lane)
{
    return (struct chunk_header *)lane->chunk;
}

static char **unused_window(struct lane *lane)
{
    return &lane->windows[lane->chunk && (char *)lane->chunk == lane->windows[0]];
}

/* Goes on where the last owner stopped, which may have been another process. Nothing that is
 * shared is trusted to lie within the chunk. */
static bool resume(struct lane *lane)
{
    const struct shared_lane *shared = lane->shared;
    uint64_t place = shared->newest_place;
    if (!place)
        return true;
    if (place != lane->place) {
        long address = chunk_view(chunk_at(place), unused_window(lane));
        if (address < 0)
            return false;
        lane->chunk = (struct record *)address;
        lane->place = place;
    }
    size_t ready_slots = shared->ready_slots, slot = shared->released_slot;
    lane->end = lane->chunk + ready_slots;
    lane->next = lane->chunk + slot;
    return ready_slots <= CHUNK_SLOTS && slot < ready_slots;
}

static struct lane *take(uintptr_t owner, enum lane_kind kind)
{
    for (uint32_t number = 0; number < MOST_LANES; number++) {
        if (number >= session->shared_lane_count && !add_shared(number))
            return NULL;
        if (!claim_shared(number, kind))
            continue;
        struct lane *lane = own_part_of(number);
        if (lane)
            lane->shared = &session->shared_lanes[number];
        if (!lane || !resume(lane)) {
            session->shared_lanes[number].owner = 0;
            return NULL;
        }
        lane->owner = owner;
        lane->cpu_readings = (struct cpu_readings){0};
        for (size_t i = 0; i < STACK_ALIGNMENTS; i++)
            lane->plain_entry_distances[i] = DISTANCE_NOT_SOUGHT;
        if (!lane->clock.ns_per_tick_q32)
            lane->clock.ns_per_tick_q32 = session->ns_per_tick_q32;
        return lane;
    }
    return NULL;
}

struct lane *lane_take(uintptr_t owner)
{
    return own ? take(owner, session->keep_last_bytes ? LANE_ROLLING : LANE_STORED) : NULL;
}

struct lane *lane_borrow_for_facts(void)
{
    return own ? take(LANE_BORROWED, LANE_STORED) : NULL;
}

void lane_release(struct lane *lane)
{
    lane->depth = lane->unwritten_count = lane->owed_ends = lane->tid = 0;
    lane->state.thread.head = 0;
    lane->usual_end = NULL;
    lane->sibling = NULL;
    lane->fibre_serial = 0;
    lane->is_writing = false;
    lane->owner = 0;
    lane->shared->released_slot = (uint16_t)(lane->chunk ? lane->next - lane->chunk : 0);
    lane->shared->owner = 0;
}

uint64_t lane_now_ns(struct lane *lane)
{
    uint64_t now_ns;
    if (lane->clock.ns_per_tick_q32 &&
        clock_extrapolate(&lane->clock, &now_ns) < lane->clock.life_ticks)
        return now_ns;
    now_ns = clock_set_anchor(&lane->clock);
    if (session->stop_cause || session_collector_has_died())
        session_tell_news();
    if (session->has_notice)
        session_print_notice();
    return now_ns;
}

/* Gives more of a chunk disk space, and clears it. Returns how many slots are ready, or -errno. */
static long make_ready(struct lane *lane, struct record *chunk, uint64_t place, size_t ready_slots,
                       size_t needed_slots)
{
    size_t most_bytes = chunk_at(place) < NEAR_CHUNKS ? CHUNK_BYTES : LARGEST_FAR_STEP_BYTES;
    size_t step_bytes = lane->step_bytes ? 2 * lane->step_bytes : PAGE_BYTES;
    step_bytes = lane->step_bytes = step_bytes < most_bytes ? step_bytes : most_bytes;
    while (ready_slots + step_bytes / SLOT_BYTES < needed_slots)
        step_bytes += PAGE_BYTES;
    if (step_bytes > (CHUNK_SLOTS - ready_slots) * SLOT_BYTES)
        step_bytes = (CHUNK_SLOTS - ready_slots) * SLOT_BYTES;
    if (atomic_fetch_add(&session->claimed_bytes, step_bytes) + step_bytes >
        session->granted_bytes) {
        session_stop(session->credit_cause);
        return -ENOSPC;
    }
    long error = spool_claim_space(chunk + ready_slots, step_bytes);
    if (error)
        return error;
    memset(chunk + ready_slots, 0, step_bytes);
    return (long)(ready_slots + step_bytes / SLOT_BYTES);
}

static long extend_chunk(struct lane *lane, size_t needed_slots)
{
    long ready_slots = make_ready(lane, lane->chunk, lane->place, (size_t)(lane->end - lane->chunk),
                                  (size_t)(lane->next - lane->chunk) + needed_slots);
    if (ready_slots < 0)
        return ready_slots;
    header_of(lane)->ready_slots = (uint32_t)ready_slots;
    lane->shared->ready_slots = (uint16_t)ready_slots;
    lane->end = lane->chunk + ready_slots;
    return 0;
}

static void append_with_payload(struct lane *lane, struct record record, const void *payload,
                                uint32_t size_bytes)
{
    lane_append(lane, record_with_payload(lane->next, record, payload, size_bytes));
    lane->next += payload_slots(size_bytes);
}

/* Copies the starts of the open calls out of the chunk that ends. Returns the state's size. */
static uint32_t gather_state(struct lane *lane)
{
    uint32_t count =
        lane_written_depth(lane) < FRAME_SLOTS ? lane_written_depth(lane) : FRAME_SLOTS;
    for (uint32_t i = 0; i < count; i++) {
        lane->state.starts[i] = *lane->frames[i + 1].start;
        lane->frames[i + 1].start = &lane->state.starts[i];
    }
    if (lane->tid)
        KERNEL(SYS_prctl, PR_GET_NAME, lane->state.facts.name);
    return (uint32_t)(offsetof(struct restatement, starts) + count * sizeof(struct record));
}

/* The order of the stores lets the collector mend the lane if the process dies between any two. */
static long begin_chunk(struct lane *lane, size_t needed_slots, uint64_t now_ns)
{
    struct shared_lane *shared = lane->shared;
    uint32_t state_bytes = shared->kind == LANE_ROLLING && lane->chunk ? gather_state(lane) : 0;
    needed_slots += FIRST_RECORD_SLOT + 1 + payload_slots(state_bytes);
    long address =
        needed_slots > CHUNK_SLOTS ? -EFBIG : chunk_take_spare(shared, unused_window(lane));
    if (address < 0)
        return address;
    struct record *chunk = (struct record *)address;
    uint64_t place = place_of(sequence_at(lane->place) + 1, shared->spare_chunk - 1);
    long ready_slots = make_ready(lane, chunk, place, 0, needed_slots);
    if (ready_slots < 0)
        return ready_slots;

    struct chunk_header *header = (struct chunk_header *)chunk, *full = header_of(lane);
    struct record *link = lane->next;
    lane->chunk = chunk;
    lane->next = chunk + FIRST_RECORD_SLOT;
    lane->end = chunk + ready_slots;
    lane->place = place;
    if (state_bytes)
        append_with_payload(lane, record_of(RECORD_RESTATED, now_ns, lane_written_depth(lane), 0),
                            &lane->state, state_bytes);
    header->ready_slots = (uint32_t)ready_slots;
    header->label = chunk_label(number_of(lane), place);
    shared->released_slot = shared->ready_slots = 0;
    if (full) {
        full->filled_ns = now_ns;
        full->next_place = place;
        __atomic_store_n(&link->head, RECORD_NEXT_SEGMENT, __ATOMIC_RELEASE);
    } else {
        shared->oldest_ns = now_ns;
        shared->oldest_place = place;
    }
    shared->spare_chunk = 0;
    shared->newest_place = place;
    shared->ready_slots = (uint16_t)ready_slots;
    return 0;
}

static struct record stall_of(uint64_t start_ns, uint64_t took_ns)
{
    return record_of(RECORD_STALL, start_ns, took_ns < UINT32_MAX ? took_ns : UINT32_MAX,
                     (uint32_t)KERNEL(SYS_gettid));
}

bool lane_make_room(struct lane *lane, size_t records)
{
    size_t held =
        lane_written_depth(lane) < MOST_HELD_RETURNS ? lane_written_depth(lane) : MOST_HELD_RETURNS;
    size_t needed_slots = records + held + SPARE_RECORDS;
    if (lane->chunk && needed_slots <= (size_t)(lane->end - lane->next))
        return true;
    if (!session_may_try_disk())
        return false;
    uint64_t start_ns = monotonic_ns();
    needed_slots++; /* for the stall */
    bool fits = lane->chunk && (size_t)(lane->next - lane->chunk) + needed_slots <= CHUNK_SLOTS;
    /* A handler that forked or jumped away here would leave the lane half moved. */
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    lane->usual_end = NULL;
    long error =
        fits ? extend_chunk(lane, needed_slots) : begin_chunk(lane, needed_slots, start_ns);
    uint64_t took_ns = monotonic_ns() - start_ns;
    if (!error && took_ns >= SHORTEST_RECORDED_STALL_NS)
        lane_append(lane, stall_of(start_ns, took_ns));
    kernel_set_signal_mask(signal_mask);
    if (error)
        session_report_disk_error(error);
    return !error;
}

bool lane_write(struct lane *lane, struct record record, const void *payload, uint32_t size_bytes)
{
    if (!lane_make_room(lane, 1 + (size_bytes ? payload_slots(size_bytes) : 0)))
        return false;
    if (size_bytes)
        append_with_payload(lane, record, payload, size_bytes);
    else
        lane_append(lane, record);
    return true;
}

static bool write_and_release(struct lane *lane, struct record record, const void *payload,
                              uint32_t size_bytes)
{
    bool is_written = lane && lane_write(lane, record, payload, size_bytes);
    if (lane)
        lane_release(lane);
    return is_written;
}

bool lane_write_alone(struct record record, const void *payload, uint32_t size_bytes)
{
    return write_and_release(lane_take(LANE_BORROWED), record, payload, size_bytes);
}

bool lane_write_fact(struct record record, const void *payload, uint32_t size_bytes)
{
    return write_and_release(lane_borrow_for_facts(), record, payload, size_bytes);
}

void lane_record_alone(struct record record)
{
    if (!lane_write_alone(record, NULL, 0))
        session_count_lost_event();
}

void lane_record_stall(uint64_t start_ns)
{
    lane_write_alone(stall_of(start_ns, monotonic_ns() - start_ns), NULL, 0);
}
