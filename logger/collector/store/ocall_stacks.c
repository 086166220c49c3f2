#include "store/ocall_stacks.h"

#include "store/functions.h"
#include "store/stacks.h"

/* The stack's own ocall may have been lost to a pause or a full disk, or have left the window. */
static void attach(const struct ocall_stack *stack, struct started_call call)
{
    if (call.id && call.function_id == stack->function_id)
        STORE_SQL("REPLACE INTO ocall_stacks VALUES (?, ?, ?, ?)", INT(call.id),
                  INT_OR_NULL(stack->stack_id), INT(stack->weight), TEXT(stack->quality));
}

void ocall_stack_attach_waiting(struct lane *lane, struct started_call call)
{
    attach(&lane->waiting_stack, call);
    lane->waiting_stack.function_id = 0;
}

static bool add_stack(struct lane *lane, const struct event *event)
{
    struct stored_stack stored;
    bool has_weight = event->first && event->first <= 1U << MOST_HALVINGS;
    if (!has_weight || !stack_store(event, &stored) || !stored.image_id)
        return false;
    struct ocall_stack stack = {function_row(stored.image_id, true, (int32_t)event->second),
                                stored.id, event->first, stored.quality};
    if (stored.moment == BEFORE_OCALL)
        lane->waiting_stack = stack;
    else
        attach(&stack, stored.moment == AFTER_OCALL ? lane->ended_call : innermost_call(lane));
    return true;
}

REGISTER_TABLE(.handlers[RECORD_OCALL_STACK] = add_stack)
