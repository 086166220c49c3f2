/* What system.bpf.c shares with sgxperf/monitor/system_source.py. */
#ifndef SGXPERF_SYSTEM_COUNTS_H
#define SGXPERF_SYSTEM_COUNTS_H

#include "identity.h"

#define SLOT_COUNT 512
#define STRIPES 4 /* CPUs spread over several rows of a slot, so that they share fewer lines */
#define MOST_FILTER_VALUES 16
#define CACHED_PROCESSES 8192

enum column {
    /* The columns below this one are the system calls, by number. */
    COLUMN_OTHER_SYSCALL = 504,
    COLUMN_SWITCH,
    COLUMN_USER_FAULT,
    COLUMN_KERNEL_FAULT,
    COLUMN_CACHE_ADD,
    COLUMN_CACHE_REMOVE,
    COLUMN_CACHE_DIRTY,
    COLUMN_LLC_MISS,
    COLUMN_COUNT,
};

struct row {
    __u64 columns[COLUMN_COUNT];
};

struct slot {
    struct identity key;
    __u32 latest_pid;
    __u32 is_taken;
};

/* When on_sampled_syscall counts, and how many system calls each one then stands for. */
struct sampling_window {
    __u64 start_ns; /* the monitor sets it to 0 to ask for a window */
    __u64 lead_ns;
    __u64 length_ns;
    __u64 weight;
};

struct shared {
    __u32 round; /* the monitor changes it to empty the cache */
    __u32 by_pid;
    __u64 pid_namespace;
    struct sampling_window window;
    /* The filters. Each list ends at its first 0, and an empty one lets all through. */
    __u32 pids[MOST_FILTER_VALUES];
    __u64 cgroup_ids[MOST_FILTER_VALUES];
    __u64 commands[MOST_FILTER_VALUES][2];
    struct slot slots[SLOT_COUNT];
    __u64 cache[CACHED_PROCESSES]; /* round << 40 | tgid << 16 | slot number */
};

#endif
