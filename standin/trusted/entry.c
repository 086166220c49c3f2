/* Entering and leaving the enclave: stacks, private ecalls and allow lists. */
#include <errno.h>
#include <stdlib.h>

#include "sgx_edger8r.h"
#include "sgx_thread.h"
#include "sgx_trts.h"
#include "trusted.h"

enum { PAGE_SIZE = 4096 };

typedef sgx_status_t crossing_function(struct entry *entry, unsigned index, void *pointer);
sgx_status_t call_on_stack(struct entry *entry, unsigned index, void *pointer,
                           crossing_function *function, char *stack, char **left_stack);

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

/* As in the SDK, they run inside the first ecall. */
static void run_constructors_once(void)
{
    static sgx_spinlock_t guard;
    static bool done;
    if (__atomic_load_n(&done, __ATOMIC_ACQUIRE))
        return;
    sgx_spin_lock(&guard);
    for (void (*const *next)(void) = constructors_start; !done && next < constructors_end; next++)
        (*next)();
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

static sgx_status_t run_ecall(struct entry *entry, unsigned index, void *host_stack)
{
    struct thread_data *thread = current_thread();
    struct ecall_frame *outer = thread->frame;
    if (index >= g_ecall_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    if (!is_allowed(index, outer))
        return SGX_ERROR_ECALL_NOT_ALLOWED;

    struct ecall_frame frame = {.entry = entry, .host_stack = *(char **)host_stack};
    frame.host_stack_used = frame.host_stack;
    thread->tcs = layout.tcs + entry->slot * layout.slot_size;
    thread->frame = &frame;
    if (!outer)
        run_constructors_once();
    sgx_status_t status = g_ecall_table.ecalls[index].bridge(entry->ms);
    thread->frame = outer;
    return status;
}

__attribute__((visibility("default"))) sgx_status_t enclave_entry(struct entry *entry)
{
    if (entry->layout) {
        layout = *entry->layout;
        heap_initialise(layout.heap, layout.heap_size);
        return SGX_SUCCESS;
    }
    const struct ecall_frame *outer = thread_in_slot(entry->slot)->frame;
    char *stack = outer ? outer->enclave_stack : layout.stack_top + entry->slot * layout.slot_size;
    char *host_stack = NULL;
    return call_on_stack(entry, entry->index, (void *)&host_stack, run_ecall, stack, &host_stack);
}

sgx_status_t sgx_ocall(unsigned index, void *ms)
{
    struct ecall_frame *frame = current_thread()->frame;
    if (index >= g_dyn_entry_table.count)
        return SGX_ERROR_INVALID_FUNCTION;
    frame->ocall_index = index;
    return call_on_stack(frame->entry, index, ms, frame->entry->ocall, frame->host_stack_used,
                         &frame->enclave_stack);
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
