/* Entering and leaving the enclave: stacks, private ecalls and allow lists. */
#include <errno.h>
#include <stdlib.h>

#include "sgx_edger8r.h"
#include "sgx_thread.h"
#include "sgx_trts.h"
#include "trusted.h"

enum { PAGE_SIZE = 4096 };
/* These are as in the processor's structures. */
enum { TCS_FS_BASE = 48, SSA_REGISTERS_SIZE = 184, SSA_OUTSIDE_SP = 144 };

/* switch_stack.S defines the first, and calls the other two. */
sgx_status_t do_ocall(struct entry *entry, unsigned index, void *ms,
                      sgx_status_t (*ocall)(struct entry *, unsigned, void *), char *host_stack,
                      char **last_sp);
char *stack_for_entry(const struct entry *entry);
sgx_status_t enter_enclave(struct entry *entry, char *host_stack);

extern void (*const constructors_start[])(void) __asm__("__init_array_start");
extern void (*const constructors_end[])(void) __asm__("__init_array_end");

static struct enclave_layout layout;

static struct thread_data *thread_in_slot(size_t slot)
{
    return (struct thread_data *)(layout.thread_data + slot * layout.slot_size);
}

/* Each slot has its own stack, so the stack pointer names the thread without any TLS. */
struct thread_data *current_thread(void)
{
    size_t offset = (size_t)((char *)__builtin_frame_address(0) - layout.stack_bottom);
    return thread_in_slot(offset / layout.slot_size);
}

sgx_thread_t sgx_thread_self(void)
{
    return (sgx_thread_t)current_thread();
}

int *enclave_errno(void)
{
    return &current_thread()->error_number;
}

void abort(void)
{
    __builtin_trap();
}

int sgx_is_within_enclave(const void *address, size_t size)
{
    uintptr_t offset = (uintptr_t)address - (uintptr_t)layout.base;
    return offset < layout.size && size <= layout.size - offset;
}

int sgx_is_outside_enclave(const void *address, size_t size)
{
    uintptr_t first = (uintptr_t)address;
    uintptr_t last = size ? first + size - 1 : first;
    uintptr_t base = (uintptr_t)layout.base;
    return first <= last && (last < base || first >= base + layout.size);
}

static __attribute__((noinline)) void init_global_object(void)
{
    for (void (*const *next)(void) = constructors_start; next < constructors_end; next++)
        (*next)();
}

/* As in the SDK, they run inside the first ecall. */
static void run_constructors_once(void)
{
    static sgx_spinlock_t guard;
    static bool done;
    if (__atomic_load_n(&done, __ATOMIC_ACQUIRE))
        return;
    sgx_spin_lock(&guard);
    if (!done)
        init_global_object();
    __atomic_store_n(&done, true, __ATOMIC_RELEASE);
    sgx_spin_unlock(&guard);
}

static bool is_allowed(unsigned index, const struct ecall_frame *outer)
{
    if (!outer)
        return !g_ecall_table.ecalls[index].is_private;
    return outer->ocall_index < g_dyn_entry_table.count &&
           g_dyn_entry_table.allowed[outer->ocall_index * g_ecall_table.count + index];
}

sgx_status_t enter_enclave(struct entry *entry, char *host_stack)
{
    unsigned index = entry->index;
    struct thread_data *thread = current_thread();
    struct ecall_frame *outer = thread->frame;
    if (index >= g_ecall_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    if (!is_allowed(index, outer))
        return SGX_ERROR_ECALL_NOT_ALLOWED;

    struct ecall_frame frame = {.entry = entry, .host_stack = host_stack};
    frame.host_stack_used = frame.host_stack;
    thread->frame = &frame;
    if (!outer)
        run_constructors_once();
    sgx_status_t status = g_ecall_table.ecalls[index].bridge(entry->ms);
    thread->frame = outer;
    return status;
}

static void prepare_slot(size_t slot)
{
    size_t shift = slot * layout.slot_size;
    struct thread_data *thread = thread_in_slot(slot);
    char *tcs = layout.tcs + shift;
    *(size_t *)(tcs + TCS_FS_BASE) = (size_t)((char *)thread - layout.base);
    thread->self = thread;
    thread->last_sp = thread->stack_top = layout.stack_top + shift;
    thread->stack_bottom = layout.stack_bottom + shift;
    thread->ssa_registers = tcs + 2 * (size_t)PAGE_SIZE - SSA_REGISTERS_SIZE;
    thread->tcs = tcs;
}

/* Runs on the host's stack. Returns NULL if the entry only initialises the enclave. */
char *stack_for_entry(const struct entry *entry)
{
    if (entry->layout) {
        layout = *entry->layout;
        heap_initialise(layout.heap, layout.heap_size);
        return NULL;
    }
    if (!thread_in_slot(entry->slot)->self)
        prepare_slot(entry->slot);
    return thread_in_slot(entry->slot)->last_sp;
}

sgx_status_t sgx_ocall(unsigned index, void *ms)
{
    struct thread_data *thread = current_thread();
    struct ecall_frame *frame = thread->frame;
    if (index >= g_dyn_entry_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    frame->ocall_index = index;
    *(char **)(thread->ssa_registers + SSA_OUTSIDE_SP) = frame->host_stack_used;
    return do_ocall(frame->entry, index, ms, frame->entry->ocall, frame->host_stack_used,
                    &thread->last_sp);
}

void *sgx_ocalloc(size_t size)
{
    struct ecall_frame *frame = current_thread()->frame;
    /* Touching each page keeps a large buffer from stepping over the stack's guard. */
    for (size_t depth = PAGE_SIZE; depth < size; depth += PAGE_SIZE)
        *(volatile char *)(frame->host_stack_used - depth) = 0;
    frame->host_stack_used -= (size + 15) & ~(size_t)15;
    return frame->host_stack_used;
}

void sgx_ocfree(void)
{
    struct ecall_frame *frame = current_thread()->frame;
    frame->host_stack_used = frame->host_stack;
}
