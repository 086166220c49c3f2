/* What the trace records about the machine, and whether its TSC can stand in for the clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The first value under `key` in /proc/cpuinfo, or the first line of a file; NULL if there is none.
 * Free them. */
char *machine_cpu_fact(const char *key);
char *machine_first_line(const char *path);

char *machine_boot_id(void);

/* The path of a file in the running program's folder. Free it. */
char *machine_path_beside_self(const char *name);
int64_t machine_pid_namespace(void);
/* A /proc of another namespace shows other processes under the pids that we know. */
bool machine_proc_has_our_pids(void);

/* The fields of /proc/PID/stat, by their numbers in proc(5). The state is given as its letter. */
enum stat_field { STAT_STATE = 3, STAT_FLAGS = 9, STAT_START_TICKS = 22, STAT_EXIT_CODE = 52 };
/* Returns -1 if it cannot be read. */
int64_t machine_process_stat(uint32_t pid, enum stat_field number);

/* How many other tasks want a CPU, or -1. It is the lesser of the last minute's mean and the
 * present number, so neither a build that has just ended nor a passing burst counts. */
int64_t machine_load(void);

/* Whether the processor and the driver can add pages to a running enclave. */
bool machine_has_edmm(void);

/* The EPC that enclaves can use, on all sockets together; 0 if there is none, or nothing tells. */
uint64_t machine_epc_bytes(void);

uint64_t monotonic_ns(void);

/* What one reading of the TSC, or else of CLOCK_MONOTONIC, costs. */
int64_t machine_clock_read_ns(bool is_tsc);

struct clock_reading {
    uint64_t tick;
    uint64_t time_ns;
};

struct clock_reading machine_read_clocks(void);

/* Measures the TSC's rate from `first` until now, and waits if that is too short a time. Returns 0
 * if the TSC is not to be trusted. */
uint64_t machine_ns_per_tick_q32(struct clock_reading first);
