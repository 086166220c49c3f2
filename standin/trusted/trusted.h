/* What the parts of the trusted runtime share. */
#ifndef STANDIN_TRUSTED_TRUSTED_H
#define STANDIN_TRUSTED_TRUSTED_H

#include <stdbool.h>
#include <stdint.h>

#include "entry.h"

/* The state of one ecall, on the enclave's stack. */
struct ecall_frame {
    struct entry *entry;
    char *host_stack;      /* as it was on entry */
    char *host_stack_used; /* lowered by sgx_ocalloc */
    unsigned ocall_index;
};

/* Fills the thread-data page of each slot. It begins as the SDK's does. */
struct thread_data {
    struct thread_data *self;
    char *last_sp; /* where the next ecall's stack begins; during an ocall, its context */
    char *stack_top;
    char *stack_bottom;
    char *ssa_registers;

    struct ecall_frame *frame; /* the innermost open ecall */
    const void *tcs;
    struct thread_data *next_waiter;
    int error_number;
};

/* The generated bridges define both tables. */
extern const struct {
    size_t count;
    struct {
        bridge_function *bridge;
        uint8_t is_private;
        uint8_t is_switchless;
    } ecalls[];
} g_ecall_table;

extern const struct {
    size_t count;
    uint8_t allowed[]; /* one row per ocall, one column per ecall */
} g_dyn_entry_table;

struct thread_data *current_thread(void);
void heap_initialise(char *start, size_t size);

#endif
