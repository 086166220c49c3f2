/* Reads how large the EPC is and how much of it is free. It is attached to nothing: the monitor
 * runs it on request, having filled in the addresses of the driver's variables. */
#include "sgx_driver.h"

#define MOST_NODES 64

struct sgx_numa_node {
    unsigned long size;
} __attribute__((preserve_access_index));

struct {
    const long *sgx_nr_free_pages;
    const char *const *sgx_numa_nodes;
    const __u64 *sgx_numa_mask;
    __u64 free_pages;
    __u64 size_bytes;
} capacity;

SEC("raw_tp")
int read_capacity(void *context)
{
    const char *nodes = NULL;
    __u64 node_mask = 0;
    __u64 size_bytes = 0;
    if (!bpf_core_field_exists(struct sgx_numa_node, size) ||
        bpf_probe_read_kernel(&capacity.free_pages, sizeof(long), capacity.sgx_nr_free_pages) ||
        bpf_probe_read_kernel((void *)&nodes, sizeof nodes, capacity.sgx_numa_nodes) ||
        bpf_probe_read_kernel(&node_mask, sizeof node_mask, capacity.sgx_numa_mask))
        return 0;
    for (__u64 i = 0; i < MOST_NODES; i++) {
        const struct sgx_numa_node *node =
            (void *)(nodes + i * bpf_core_type_size(struct sgx_numa_node));
        size_bytes += (node_mask >> i & 1) * BPF_CORE_READ(node, size);
    }
    capacity.size_bytes = size_bytes;
    return 0;
}
