/* Who a task is, for the programs that count by process. */
#ifndef SGXPERF_IDENTITY_H
#define SGXPERF_IDENTITY_H

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define DEEPEST_PID_NAMESPACE 8

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct task_struct {
    unsigned int flags;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct css_set *cgroups;
    char comm[16];
};
#pragma clang attribute pop

struct identity {
    __u64 cgroup_id;
    char command[16];
    __u32 pid; /* in the monitor's namespace; 0 if it has none there */
    __u32 unused;
};

static __always_inline __u32 pid_in(__u64 pid_namespace, const struct task_struct *leader)
{
    const struct pid *pid = BPF_CORE_READ(leader, thread_pid);
    unsigned int own_level = BPF_CORE_READ(pid, level);
    const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
    for (unsigned int level = 0; level < DEEPEST_PID_NAMESPACE && level <= own_level; level++) {
        const struct upid *number = (void *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* A process goes by the name of its first thread. `identity` must be zeroed. */
static __always_inline void identify(struct identity *identity, const struct task_struct *task,
                                     __u64 pid_namespace)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    identity->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
    identity->pid = pid_in(pid_namespace, leader);
    bpf_core_read_str(identity->command, sizeof identity->command, &leader->comm);
}

#endif
