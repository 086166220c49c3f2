/* For throwaway guests only. It gives the kernel's own SGX driver an EPC of plain memory, and plays
 * the processor when the driver executes ENCLS. Its counts owe nothing to any probe. */
#include <asm/sgx.h>
#include <asm/trapnr.h>
#include <linux/kdebug.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#define EPC_ORDER 8
#define EPC_PAGES (1 << EPC_ORDER)
#define MOST_PROCESSES 64
#define PCMD_BYTES 128

/* The addresses of the driver's private symbols. */
#define PRIVATE_SYMBOL(name)                                                                       \
    static unsigned long name##_address;                                                           \
    module_param_named(name, name##_address, ulong, 0)
PRIVATE_SYMBOL(sgx_epc_sections);
PRIVATE_SYMBOL(sgx_nr_epc_sections);
PRIVATE_SYMBOL(sgx_numa_nodes);
PRIVATE_SYMBOL(sgx_numa_mask);
PRIVATE_SYMBOL(sgx_free_epc_page);
PRIVATE_SYMBOL(ksgxd);
PRIVATE_SYMBOL(ksgxd_tsk);
PRIVATE_SYMBOL(sgx_dev_enclave);

/* These three have the layouts of the driver's private structs. */
static struct epc_page {
    unsigned long section_and_flags, owner;
    struct list_head list;
} pages[EPC_PAGES];

static struct epc_node {
    struct list_head free_pages, poisoned_pages;
    unsigned long size_bytes;
    spinlock_t lock;
} node;

struct epc_section {
    unsigned long physical_address;
    char *memory;
    struct epc_page *pages;
    struct epc_node *node;
};

static char *epc;
static DEFINE_RAW_SPINLOCK(counts_lock);

static struct counts {
    unsigned long pid, enclaves, added, outs, ins, out_sum, in_sum;
} processes[MOST_PROCESSES];

/* What the processor keeps in its EPCM. */
static struct holder {
    struct counts *counts;
    unsigned long page_number;
} holders[EPC_PAGES];

static struct counts *counts_of_current(void)
{
    struct counts *counts = processes;
    while (counts->pid && counts->pid != current->tgid)
        BUG_ON(++counts == processes + MOST_PROCESSES);
    counts->pid = current->tgid;
    return counts;
}

/* It lies in the SECS, so that it survives the eviction of that page. */
static struct counts **tag_of(char *secs)
{
    return (struct counts **)(secs + PAGE_SIZE) - 1;
}

static void move_page(unsigned long leaf, const struct sgx_pageinfo *info, char *page)
{
    struct holder *holder = &holders[(page - epc) / PAGE_SIZE];
    if (leaf == EWB) {
        memcpy((void *)info->contents, page, PAGE_SIZE);
        memset((void *)info->metadata, 1, PCMD_BYTES);
        memset(page, 0xcc, PAGE_SIZE);
        holder->counts->outs++;
        holder->counts->out_sum += holder->page_number;
        return;
    }
    memcpy(page, (void *)info->contents, PAGE_SIZE);
    if (leaf == ECREATE)
        *tag_of(page) = counts_of_current();
    holder->counts = *tag_of(info->secs ? (char *)info->secs : page);
    holder->page_number = info->addr / PAGE_SIZE;
    holder->counts->enclaves += leaf == ECREATE;
    holder->counts->added += leaf == EADD;
    holder->counts->ins += leaf == ELDU;
    holder->counts->in_sum += leaf == ELDU ? holder->page_number : 0;
}

static int on_trap(struct notifier_block *block, unsigned long reason, void *details)
{
    static const unsigned char encls[] = {0x0f, 0x01, 0xcf};
    const struct die_args *trap = details;
    struct pt_regs *registers = trap->regs;
    unsigned long leaf, flags;
    if (reason != DIE_TRAP || trap->trapnr != X86_TRAP_UD || user_mode(registers) ||
        memcmp((void *)registers->ip, encls, sizeof encls) != 0)
        return NOTIFY_DONE;
    leaf = (u32)registers->ax;
    raw_spin_lock_irqsave(&counts_lock, flags);
    if (leaf == ECREATE || leaf == EADD || leaf == ELDU || leaf == EWB)
        move_page(leaf, (void *)registers->bx, (char *)registers->cx);
    raw_spin_unlock_irqrestore(&counts_lock, flags);
    registers->ax = 0;
    registers->ip += sizeof encls;
    return NOTIFY_STOP;
}

static int show_counts(struct seq_file *file, void *unused)
{
    const struct counts *counts;
    for (counts = processes; counts < processes + MOST_PROCESSES && counts->pid; counts++)
        seq_printf(file, "%lu %lu %lu %lu %lu %lu %lu\n", counts->pid, counts->enclaves,
                   counts->added, counts->outs, counts->ins, counts->out_sum, counts->in_sum);
    return 0;
}

static int __init start(void)
{
    static struct notifier_block trap_handler = {.notifier_call = on_trap};
    void (*free_epc_page)(struct epc_page *) = (void *)sgx_free_epc_page_address;
    int i;
    epc = (char *)__get_free_pages(GFP_KERNEL, EPC_ORDER);
    if (!epc)
        return -ENOMEM;
    INIT_LIST_HEAD(&node.free_pages);
    INIT_LIST_HEAD(&node.poisoned_pages);
    spin_lock_init(&node.lock);
    node.size_bytes = EPC_PAGES * PAGE_SIZE;
    *(struct epc_section *)sgx_epc_sections_address =
        (struct epc_section){__pa(epc), epc, pages, &node};
    *(int *)sgx_nr_epc_sections_address = 1;
    *(struct epc_node **)sgx_numa_nodes_address = &node;
    node_set(0, *(nodemask_t *)sgx_numa_mask_address);
    for (i = 0; i < EPC_PAGES; i++)
        free_epc_page(&pages[i]);

    register_die_notifier(&trap_handler);
    proc_create_single("encls", 0444, NULL, show_counts);
    *(struct task_struct **)ksgxd_tsk_address = kthread_run((void *)ksgxd_address, NULL, "ksgxd");
    return misc_register((struct miscdevice *)sgx_dev_enclave_address);
}

module_init(start);
MODULE_DESCRIPTION("Emulated ENCLS, for sgxperf's tests");
MODULE_LICENSE("Dual MIT/GPL");
