/* The spool: the folder through which the logger hands records to the collector.
 *
 *   session       struct session_header, mapped by everyone
 *   writers       every recording process holds a shared lock on it
 *   collector     the running collector holds an exclusive lock on it
 *   gate          locked while a process joins the session, or the collector ends it
 *   records       the logger's lanes (chunk_format.h)
 *   catalog       rare, variable-size facts; records refer to them by entry number
 *   images        copies of enclave files, which may be gone before they are read; unwind tables
 *   methods-*     a thread's call tree (method_tree.h)
 *   LANE.SEGMENT  a lane that is written from outside the program: a mark, or paging events
 *
 * The logger reaches the files, and holds its lock, through mappings and not through descriptors
 * or paths. So they survive a program that closes everything or shuts itself in, and end with the
 * process, however it ends. Only the collector makes files longer. */
#ifndef SGXPERF_SPOOL_FORMAT_H
#define SGXPERF_SPOOL_FORMAT_H

#include "chunk_format.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define SPOOL_MAGIC 0x324c4f4f50584753 /* "SGXPOOL2"; the digit is the format's version */
#define SPOOL_SUFFIX ".spool"
#define SPOOL_SESSION "session"
#define SPOOL_WRITERS "writers"
#define SPOOL_COLLECTOR "collector"
#define SPOOL_GATE "gate"
#define SPOOL_CATALOG "catalog"
#define SPOOL_RECORDS "records"
#define SPOOL_IMAGES "images"

#define SESSION_ID_BYTES 48
#define MESSAGE_BYTES 512
#define KNOWN_CONTENTS 4096
#define CATALOG_CELLS 512
#define LEAST_KEEP_LAST_BYTES (2 * CHUNK_BYTES)
#define MOST_KEEP_LAST_BYTES ((uint64_t)16 << 30)

enum stop_cause { NOT_STOPPED, STOPPED_BY_MAX_SIZE, STOPPED_BY_DISK, STOPPED_BY_LOST_TRACE };

/* Writers claim bytes of a file, up to the size that the collector has given it. */
struct file_room {
    _Atomic uint64_t size_bytes;
    _Atomic uint64_t wanted_bytes; /* a writer that needs more at once says so here */
    _Atomic uint32_t error;        /* the errno of the last attempt to make it longer */
};

/* When a rolling recording takes snapshots by itself. */
struct snapshot_settings {
    char triggers[MESSAGE_BYTES];
    uint32_t limit;
    uint32_t interval_ms;
};

struct session_header {
    uint64_t magic;
    uint64_t start_ns;
    uint64_t ns_per_tick_q32; /* 0 where the TSC is not to be used */
    char session_id[SESSION_ID_BYTES];
    uint32_t started_paused;

    /* Read by every hook, so it has a cache line to itself. */
    _Alignas(64) _Atomic uint32_t paused;

    _Alignas(64) _Atomic uint64_t lost_events;
    _Atomic uint64_t catalog_bytes;
    _Atomic uint32_t lane_count;
    _Atomic uint32_t flushes_requested; /* futex */
    _Atomic uint32_t flushes_done;      /* futex */
    _Atomic uint32_t collector_heartbeat;
    _Atomic uint32_t user_warned;
    _Atomic uint32_t collector_failing;
    _Atomic uint32_t successor_waits; /* for the running collector to give way */
    char collector_error[MESSAGE_BYTES];
    _Atomic uint64_t phase_start_ns; /* of the latest phase, whichever process began it */

    _Atomic uint32_t method_tree_count;
    _Atomic uint32_t wants_counter;
    _Atomic uint64_t counter_start_ns;
    _Atomic uint64_t counter_stalled_ns;
    _Alignas(64) _Atomic uint64_t counter_ns; /* counter_thread.h; written without pause */
    char counter_padding[56];
    /* Where paging events come from, or why there are none. Both are empty unless asked for. */
    char paging_source[16];
    char paging_reason[MESSAGE_BYTES];
    uint32_t paging_gaps; /* paging_gaps.h; this was padding, so earlier spools have none */

    /* The first version of the spool ends here. */
    _Alignas(64) _Atomic uint32_t collector_tid; /* a robust futex: the kernel marks its death */
    _Atomic uint32_t stop_cause;
    _Atomic uint64_t stopped_ns;
    uint64_t keep_last_bytes; /* 0 unless the recording rolls */
    uint64_t max_size_bytes;  /* 0 for none */
    uint64_t disk_reserve_bytes;
    int64_t pid_namespace; /* of the lanes' owners */
    struct snapshot_settings snapshots;
    _Atomic uint32_t joining_pid; /* for the running collector to watch; see exit_watch.h */

    /* Writers stop for good, for `credit_cause`, rather than claim more than they were granted. */
    _Alignas(64) _Atomic uint64_t claimed_bytes;
    _Atomic uint64_t granted_bytes;
    _Atomic uint32_t credit_cause;
    _Atomic uint32_t rolling_chunk_count;
    _Atomic uint64_t dropped_until_ns; /* a rolling recording has dropped no later record */
    _Atomic uint64_t last_turn_ns;     /* of the collector */
    struct file_room records_room, catalog_room, images_room;
    _Atomic uint64_t image_bytes;
    _Atomic uint32_t cell_count; /* ever taken */
    _Atomic uint32_t shared_lane_count;
    _Atomic uint8_t is_cell_taken[CATALOG_CELLS];

    /* Every process adds the same modules, sites and images. Each is written only once. */
    struct known_content {
        _Atomic uint64_t hash;
        _Atomic uint64_t where;
    } known_contents[KNOWN_CONTENTS];

    /* The collector has no stderr. It writes a notice while the flag is 0, and a logger prints it.
     */
    char notice[MESSAGE_BYTES];
    _Atomic uint32_t has_notice;
    _Atomic uint32_t
        is_disk_tight; /* so rolling lanes must make do with the chunks that they have */

    _Atomic uint64_t taken_chunks[MOST_CHUNKS / 64]; /* a bit for each */
    uint32_t lane_capacity;                          /* the file holds this many of them */
    struct shared_lane shared_lanes[MOST_LANES];     /* this part of the file is sparse */
};

static inline uint32_t shared_lane_count(const struct session_header *session)
{
    uint32_t count = session->shared_lane_count;
    return count < MOST_LANES ? count : MOST_LANES;
}

/* What `sgxperf-collector attach` sends to the logger. The logger answers with one byte once it
 * holds the writers' lock. */
struct attach_reply {
    char spool_path[4096];       /* empty if there will be no recording */
    char message[MESSAGE_BYTES]; /* for the user, or empty */
    uint32_t is_pid_foreign;     /* the process is in another namespace than the session */
};

/* A lane is made of slots of this size. A record takes one, or more if it has a payload.
 * `head` is stored last and is never 0, so a reader stops at the first 0. */
struct record {
    uint64_t head; /* time_ns << 8 | type; the session's start gives the lost high bits */
    uint32_t first;
    uint32_t second;
};
_Static_assert(sizeof(struct record) == SLOT_BYTES, "the record is part of the spool's format");

enum record_type {
    /* type                     first           second */
    RECORD_ECALL = 1,        /* enclave entry   site entry */
    RECORD_ECALL_NO_SITE,    /* enclave entry   index */
    RECORD_OCALL,            /* enclave entry   index */
    RECORD_OCALL_SERVED,     /* enclave entry   index */
    RECORD_RETURN,           /* status          AEX count */
    RECORD_RETURN_SERVED,    /* status */
    RECORD_RETURN_FALLBACK,  /* status          AEX count */
    RECORD_RETURN_UNDECIDED, /* status */
    RECORD_ABANDON,          /* the innermost call was left by longjmp or an exception */
    RECORD_SLEEP,            /* TCS, low half   TCS, high bits; enum sync_hook << 24 */
    RECORD_WAKE,             /* the same */
    RECORD_AEX,
    RECORD_SIGNAL,            /* process entry   tid << 8 | signal */
    RECORD_THREAD,            /* process entry   serial; the lane's next records are its own */
    RECORD_THREAD_END,        /* of the lane's thread */
    RECORD_THREAD_NAME,       /* process entry   tid */
    RECORD_ENCLAVE_CREATED,   /* enclave entry */
    RECORD_ENCLAVE_DESTROYED, /* enclave entry   duration, in DESTROY_UNIT_NS */
    RECORD_OCALL_TABLE,       /* enclave entry   table entry */
    RECORD_MARK,              /* enum mark_kind; the name is the payload, or was a text entry */
    RECORD_PROCESS_END,       /* process entry   exit status */
    RECORD_NEXT_SEGMENT,
    RECORD_METHOD_TREE, /* the number of its file; it is the lane's thread's */
    RECORD_PAGING,      /* its payload is a struct paging_event */
    RECORD_PAGE_WINDOW, /* enclave entry   enum window_cause */
    RECORD_PAGE_TOUCH,  /* enclave entry   page */
    RECORD_STALL,       /* duration in ns of a slow step of the logger's own, tid */
    /* These two are only in rolling recordings. */
    RECORD_ENTRY_ADDED, /* entry           enum entry_type */
    RECORD_RESTATED,    /* open calls; begins a chunk, with a struct restatement */
    /* These are of `record --stacks`; see stack_format.h and unwind_format.h. */
    RECORD_UNWIND_REQUEST, /* entry           enum entry_type */
    RECORD_STACKS_STATE,   /* enum stack_gap; GAP_NONE says that stacks are taken */
    RECORD_SAMPLE,         /* weight in ns    processor time since the last, in ns */
    RECORD_UNSAMPLED_TIME, /* processor time in ns, low half and high half */
    RECORD_OCALL_STACK,    /* weight          index */
    /* These are in every recording. */
    RECORD_OCALL_RETURN, /* status          marshalled bytes */
    RECORD_CPU_READING,  /* a struct cpu_reading */
    RECORD_FAULT,        /* as RECORD_SIGNAL; with --stacks, a struct stack_payload may follow */
    RECORD_THREAD_START_FAILED, /* status */
    RECORD_JOINING,             /* 1 as the lane's thread enters pthread_join, 0 as it leaves */
    RECORD_CALL_NAMES,          /* enclave entry   names entry */
    RECORD_ENCLAVE_INITIALISED, /* enclave entry   status; ends a creation that has made calls */
    RECORD_AEX_OUTSIDE_ECALLS,  /* 1 if its time is wanted too */
    RECORD_OMISSION,            /* enum omission   text entry of the reason */
};

static inline struct record record_of(enum record_type type, uint64_t time_ns, uint32_t first,
                                      uint32_t second)
{
    return (struct record){time_ns << 8 | type, first, second};
}

/* Any record can have a payload, up to nearly a chunk. It then has this bit in its type, and is
 * followed by a struct payload_header, the payload, and padding up to the next slot. */
#define RECORD_HAS_PAYLOAD 0x80

struct payload_header {
    uint32_t size_bytes;
    uint32_t inverted_size; /* without this check, a damaged size would swallow other records */
};

/* How many slots follow a record that has a payload of this size. */
static inline size_t payload_slots(size_t size_bytes)
{
    return (sizeof(struct payload_header) + size_bytes - 1) / sizeof(struct record) + 1;
}

/* Writes a payload behind `slot`. Returns the record that is then to be stored in `slot`. */
static inline struct record record_with_payload(struct record *slot, struct record record,
                                                const void *payload, uint32_t size_bytes)
{
    struct payload_header *header = (struct payload_header *)(slot + 1);
    *header = (struct payload_header){size_bytes, ~size_bytes};
    memcpy(header + 1, payload, size_bytes);
    record.head |= RECORD_HAS_PAYLOAD;
    return record;
}

/* A call's own time is split by cause where it goes on for this long without a start or return. */
#define LONG_STRETCH_NS 100000
#define CPU_TIME_REFUSED (((uint64_t)1 << 56) - 1)
#define MANY_SWITCHES 15

/* The switches are those since the lane's last reading, up to MANY_SWITCHES. */
struct cpu_reading {
    uint64_t cpu_ns; /* the thread's processor time so far, or CPU_TIME_REFUSED */
    uint32_t blockings;
    uint32_t preemptions;
};

static inline struct record record_of_cpu_reading(uint64_t time_ns, struct cpu_reading reading)
{
    uint32_t high_bits = (uint32_t)(reading.cpu_ns >> 32) << 8;
    return record_of(RECORD_CPU_READING, time_ns, (uint32_t)reading.cpu_ns,
                     high_bits | reading.blockings << 4 | reading.preemptions);
}

static inline struct cpu_reading cpu_reading_of(uint32_t first, uint32_t second)
{
    return (struct cpu_reading){(uint64_t)(second >> 8) << 32 | first, second >> 4 & MANY_SWITCHES,
                                second & MANY_SWITCHES};
}

#define SIZE_NOT_MEASURED UINT32_MAX
#define AEX_NOT_MEASURED UINT32_MAX
#define DESTROY_UNIT_NS 100 /* so that seven minutes fit */
#define THREAD_NAME_BYTES 16

/* The payload of RECORD_THREAD and RECORD_THREAD_NAME. */
struct thread_payload {
    char name[THREAD_NAME_BYTES];
    uint32_t tid;
    uint32_t creator_tid;   /* 0 if its creation was not seen */
    uint32_t routine_entry; /* a site entry, or 0 */
    uint32_t moment;        /* enum thread_moment */
};

/* The first version of the spool says THREAD_CREATED for all. */
enum thread_moment { THREAD_CREATED, THREAD_FIRST_CALL, THREAD_LATER };

/* What a reader must know to begin at a chunk, once the chunks before it are dropped. */
#define MOST_RESTATED_CALLS 64
struct restatement {
    struct record thread; /* its head is 0 if the lane is no thread's */
    struct thread_payload facts;
    struct record starts[MOST_RESTATED_CALLS]; /* only as many as are open, the outermost first */
};

/* The payload of RECORD_ENTRY_ADDED. */
struct entry_origin {
    uint32_t owner;           /* as in struct shared_lane */
    uint32_t inherited_entry; /* of the process whose enclaves it has through a fork, or 0 */
};

/* What was asked for and is not done. The last two are not measurements. */
enum omission {
    OMITTED_STACKS,
    OMITTED_METHODS,
    OMITTED_ENCLAVE_METHODS,
    OMITTED_WORKING_SET,
    OMITTED_PAGING,
    OMITTED_ROLLING,
    OMITTED_MAX_SIZE,
    OMISSION_COUNT,
};

enum mark_kind { MARK_PHASE, MARK_PAUSE, MARK_RESUME };

/* The runtime function that a sleep or wake went through; it names a stripped program's ocall. */
enum sync_hook {
    SYNC_UNNAMED,
    SYNC_WAIT,
    SYNC_SET,
    SYNC_SETWAIT,
    SYNC_SET_MULTIPLE,
    SYNC_PTHREAD_WAIT,
    SYNC_PTHREAD_WAKEUP,
    SYNC_WAKE_AND_WAIT,
    SYNC_HOOK_COUNT,
};

/* An entry's number is its offset in the catalog, in these units; 0 means none. Numbers hold for
 * the whole session, so a forked child can go on using those of its parent. */
#define CATALOG_UNIT_BYTES 8

enum entry_type {
    ENTRY_PROCESS = 1,
    ENTRY_ENCLAVE,
    ENTRY_MODULE,
    ENTRY_SITE,
    ENTRY_TABLE,
    ENTRY_TEXT, /* only a tail */
    ENTRY_IMAGE,
    ENTRY_NAMES,
};

/* Then the type's struct, then its tail. */
struct entry_header {
    uint32_t type;
    uint32_t size_bytes; /* of struct and tail */
};

/* A rolling recording may see processes and enclaves come and go for ever. Their entries lie in
 * cells at the start of its catalog, which the collector frees as soon as it has made their rows.
 * Such an entry's number is this bit and a count. */
#define ENTRY_IN_CELL 0x80000000
#define MOST_CATALOG_BYTES ((uint64_t)ENTRY_IN_CELL * CATALOG_UNIT_BYTES)

struct catalog_cell {
    uint64_t entry;
    struct entry_header header;
    char body[496];
};

/* Tells a file from one that later took its place. */
struct file_stamp {
    uint64_t inode;
    uint64_t size_bytes;
    uint64_t modified_ns;
};

static inline struct file_stamp file_stamp_of(const struct stat *file)
{
    return (struct file_stamp){file->st_ino, (uint64_t)file->st_size,
                               (uint64_t)file->st_mtim.tv_sec * 1000000000 +
                                   (uint64_t)file->st_mtim.tv_nsec};
}

/* FNV-1a. It tells honest files apart; it is no defence against forged ones. */
static inline uint64_t hash_bytes(const void *bytes, size_t size_bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size_bytes; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static inline bool file_stamps_equal(struct file_stamp one, struct file_stamp other)
{
    return memcmp(&one, &other, sizeof one) == 0;
}

/* The stamp of a loaded file that the logger cannot stat. It is made from the start of the first
 * segment, which holds the ELF headers and the build id. Its inode and size are 0. */
static inline struct file_stamp file_stamp_of_head(const void *segment, uint64_t size_bytes)
{
    return (struct file_stamp){0, 0, hash_bytes(segment, size_bytes < 4096 ? size_bytes : 4096)};
}

struct module_entry { /* tail: the path */
    struct file_stamp stamp;
};

struct code_address {
    uint64_t module_entry;
    uint64_t file_offset;
};

#define NO_ECALL INT32_MIN /* the site is a thread's start routine */

struct site_entry {
    struct code_address address;
    int64_t ecall_index;
    struct code_address in_wrapper; /* where sgx_ecall returns to, if `address` is one frame up */
};

struct table_entry { /* tail: a struct code_address per ocall */
    struct code_address table;
};

/* The calls that a runtime makes without any EDL are numbered from here. */
#define FIRST_BUILT_IN_INDEX 0x7fffff00

struct names_entry { /* tail: a string for each index from the first; an empty one for none */
    uint32_t are_ocalls;
    uint32_t first_index;
};

enum runtime_mode { MODE_UNKNOWN, MODE_HARDWARE, MODE_SIMULATION };

enum aex_mode { AEX_OFF, AEX_COUNT, AEX_TRACE };

struct process_entry { /* tail: the executable's path */
    uint64_t start_ns;
    uint64_t attach_start_ns; /* 0 in a forked child */
    uint64_t attach_duration_ns;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t runtime_module_entry;
    uint32_t aex_mode;
    uint32_t aex_reason_entry; /* why AEXs are not measured, though they were asked for */
    uint32_t mode;             /* enum runtime_mode; it was zeroed padding in earlier spools */
};

#define IMAGE_NAME_BYTES 32

/* Where an enclave's copy lies in the file `images`. */
struct image_extent {
    uint64_t offset;
    uint64_t size_bytes; /* 0 if there is no copy */
};

/* Stacks name this in place of an enclave, whose entry a rolling recording does not keep. */
struct image_entry { /* tail: the file's path, if it has one */
    struct image_extent copy;
    uint64_t symbols_entry; /* a text: the file or folder of SGXPERF_SYMBOLS; or 0 */
};

struct enclave_entry { /* tail: the file's path, if it has one */
    uint64_t sgx_id;
    uint64_t base_address; /* 0 if unknown */
    uint64_t size_bytes;
    uint64_t create_start_ns; /* 0 if its creation was not seen */
    uint64_t create_duration_ns;
    uint32_t process_entry;
    uint32_t status;
    union {
        struct image_extent image;
        char image_name[IMAGE_NAME_BYTES]; /* the first version of the spool had a file for each */
    };
};

#endif
