/* Counts system calls, context switches, page faults and cache events by program.
 *
 * Finding a task's program takes a dozen reads and a hash lookup, so the answer is cached by
 * process. The usual event then costs one load and one addition. */
#include "system_counts.h"

#include <linux/bpf_perf_event.h>

#define OVERFLOW_SLOT 0
#define NOT_WANTED 0xffff
#define DEEPEST_CGROUP 16
#define PF_KTHREAD 0x00200000

struct shared shared;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, SLOT_COUNT *STRIPES);
    __type(key, __u32);
    __type(value, struct row);
} counts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, SLOT_COUNT);
    __type(key, struct identity);
    __type(value, __u32);
} slot_of_key SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_STACK); /* so that few slots are ever touched */
    __uint(max_entries, SLOT_COUNT);
    __type(value, __u32);
} free_slots SEC(".maps");

/* The verifier checks a function that is not static once, by itself. It would follow the loops of
 * static ones in every combination, and Linux 6.1 gives up on that. */
__noinline int is_wanted_cgroup(__u64 id)
{
    for (int i = 0; i < MOST_FILTER_VALUES; i++)
        if (shared.cgroup_ids[i] == id)
            return 1;
    return 0;
}

__noinline int is_in_wanted_cgroup(void)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    const struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (int depth = 0; depth < DEEPEST_CGROUP && cgroup; depth++) {
        if (is_wanted_cgroup(BPF_CORE_READ(cgroup, kn, id)))
            return 1;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return 0;
}

__noinline int has_wanted_pid(__u32 pid)
{
    for (int i = 0; pid && i < MOST_FILTER_VALUES; i++)
        if (shared.pids[i] == pid)
            return 1;
    return 0;
}

__noinline int has_wanted_command(__u64 first_half, __u64 second_half)
{
    for (int i = 0; first_half && i < MOST_FILTER_VALUES; i++)
        if (shared.commands[i][0] == first_half && shared.commands[i][1] == second_half)
            return 1;
    return 0;
}

static __always_inline __u32 take_slot(const struct identity *key)
{
    __u32 number = OVERFLOW_SLOT;
    if (bpf_map_pop_elem(&free_slots, &number) != 0 || number >= SLOT_COUNT)
        return OVERFLOW_SLOT;
    struct slot *slot = &shared.slots[number];
    if (bpf_map_update_elem(&slot_of_key, key, &number, BPF_NOEXIST) == 0) {
        slot->key = *key;
        barrier();
        slot->is_taken = 1;
        return number;
    }
    bpf_map_push_elem(&free_slots, &number, 0); /* another CPU was first */
    const __u32 *taken = bpf_map_lookup_elem(&slot_of_key, key);
    return taken ? *taken : OVERFLOW_SLOT;
}

__noinline __u32 find_slot(int may_take)
{
    const struct task_struct *task = (void *)bpf_get_current_task();
    struct identity key = {0};
    identify(&key, task, shared.pid_namespace);
    __u64 command[2];
    __builtin_memcpy(command, key.command, sizeof command);
    if ((shared.pids[0] && !has_wanted_pid(key.pid)) ||
        (shared.commands[0][0] && !has_wanted_command(command[0], command[1])) ||
        (shared.cgroup_ids[0] && !is_in_wanted_cgroup()))
        return NOT_WANTED;
    __u32 pid = key.pid;
    if (!shared.by_pid)
        key.pid = 0;
    /* Kernel threads have hundreds of names. */
    if (!shared.pids[0] && !shared.commands[0][0] && (BPF_CORE_READ(task, flags) & PF_KTHREAD))
        key = (struct identity){.command = "(kernel)"};

    const __u32 *known = bpf_map_lookup_elem(&slot_of_key, &key);
    __u32 number = known ? *known : may_take ? take_slot(&key) : OVERFLOW_SLOT;
    shared.slots[number % SLOT_COUNT].latest_pid = pid;
    return number;
}

static __always_inline int count(__u64 column, __u64 amount, int may_take)
{
    __u64 tgid = bpf_get_current_pid_tgid() >> 32;
    if (!tgid) /* the idle task */
        return 0;
    volatile __u64 *cached = &shared.cache[tgid % CACHED_PROCESSES];
    __u64 tag = (__u64)shared.round << 24 | tgid;
    __u64 entry = *cached;
    if (entry >> 16 != tag) {
        entry = tag << 16 | find_slot(may_take);
        if (may_take)
            *cached = entry;
    }
    /* NOT_WANTED lies beyond the array. */
    __u32 position = (entry & 0xffff) * STRIPES + bpf_get_smp_processor_id() % STRIPES;
    struct row *row = bpf_map_lookup_elem(&counts, &position);
    if (row)
        __sync_fetch_and_add(&row->columns[column % COLUMN_COUNT], amount);
    return 0;
}

static __always_inline int count_syscall(__u64 number, __u64 amount)
{
    return count(number < COLUMN_OTHER_SYSCALL ? number : COLUMN_OTHER_SYSCALL, amount, 1);
}

SEC("raw_tp/sys_enter")
int on_syscall(struct bpf_raw_tracepoint_args *context)
{
    return count_syscall(context->args[1], 1);
}

/* The window's start is read here, since the monitor's clock differs in a time namespace. */
SEC("raw_tp/sys_enter")
int on_sampled_syscall(struct bpf_raw_tracepoint_args *context)
{
    __u64 now_ns = bpf_ktime_get_ns();
    __u64 start_ns = shared.window.start_ns;
    if (start_ns == 0)
        shared.window.start_ns = now_ns + shared.window.lead_ns;
    else if (now_ns >= start_ns && now_ns - start_ns < shared.window.length_ns)
        count_syscall(context->args[1], shared.window.weight);
    return 0;
}

#define COUNT_TRACEPOINT(program, tracepoint, column)                                              \
    SEC("raw_tp/" #tracepoint) int program(void *context)                                          \
    {                                                                                              \
        return count(column, 1, 1);                                                                \
    }

COUNT_TRACEPOINT(on_switch, sched_switch, COLUMN_SWITCH)
COUNT_TRACEPOINT(on_user_fault, page_fault_user, COLUMN_USER_FAULT)
COUNT_TRACEPOINT(on_kernel_fault, page_fault_kernel, COLUMN_KERNEL_FAULT)
COUNT_TRACEPOINT(on_cache_add, mm_filemap_add_to_page_cache, COLUMN_CACHE_ADD)
COUNT_TRACEPOINT(on_cache_remove, mm_filemap_delete_from_page_cache, COLUMN_CACHE_REMOVE)
COUNT_TRACEPOINT(on_dirty_folio, writeback_dirty_folio, COLUMN_CACHE_DIRTY)
COUNT_TRACEPOINT(on_dirty_page, writeback_dirty_page, COLUMN_CACHE_DIRTY) /* before Linux 5.16 */

/* It runs in an NMI, which must not wait for the lock of the free slots. */
SEC("perf_event")
int on_cache_misses(struct bpf_perf_event_data *context)
{
    return count(COLUMN_LLC_MISS, context->sample_period, 0);
}

#define FORGET_TASK_AT(program, tracepoint, argument)                                              \
    SEC("raw_tp/" #tracepoint) int program(struct bpf_raw_tracepoint_args *context)                \
    {                                                                                              \
        const struct task_struct *task = (void *)context->args[argument];                          \
        shared.cache[(__u32)BPF_CORE_READ(task, tgid) % CACHED_PROCESSES] = 0;                     \
        return 0;                                                                                  \
    }

FORGET_TASK_AT(on_rename, task_rename, 0)
FORGET_TASK_AT(on_exec, sched_process_exec, 0)
FORGET_TASK_AT(on_cgroup_move, cgroup_attach_task, 2)

/* The kernel lets only GPL-compatible programs read its memory. */
char licence[] SEC("license") = "Dual MIT/GPL";
