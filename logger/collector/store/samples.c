/* The tables `samples` and `sampled_threads`. */
#include "store/stacks.h"
#include "store/threads.h"

static struct id_map function_kinds;

static void add_cpu_time(const struct lane *lane, uint64_t cpu_ns)
{
    STORE_SQL("INSERT INTO sampled_threads VALUES (?1, ?2) ON CONFLICT (thread_id) DO UPDATE"
              " SET cpu_ns = min(cpu_ns + ?2, 1 << 61)",
              INT(lane->thread_id), INT(cpu_ns));
}

static bool is_ecall(int64_t function_id)
{
    const struct id_pair *known = id_map_find(&function_kinds, (uint64_t)function_id);
    if (known)
        return known->id;
    int64_t is_ecall =
        STORE_SQL("SELECT kind = 'ecall' FROM functions WHERE id = ?", INT(function_id));
    return cache_add(&function_kinds, (uint64_t)function_id, (struct id_pair){is_ecall, 0}).id;
}

static bool add_sample(struct lane *lane, const struct event *event)
{
    static const char *const sides[] = {"host", "enclave", "transition"};
    struct started_call call = innermost_call(lane);
    struct stored_stack stack;
    if (!lane->thread_id || !stack_store(event, &stack))
        return false;
    /* It fell in the hook, between the ecall's record and the logger's own note of the call. */
    if (stack.side == SIDE_HOST && call.function_id && is_ecall(call.function_id))
        stack = (struct stored_stack){.quality = "complete", .side = SIDE_TRANSITION};
    STORE_SQL("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?)", INT(lane->thread_id),
              INT_OR_NULL(call.id), INT(never_backwards(lane, event->time_ns)),
              INT_OR_NULL(stack.id), INT(event->first), TEXT(sides[stack.side]),
              TEXT(stack.quality));
    add_cpu_time(lane, event->second);
    return true;
}

static bool add_unsampled_time(struct lane *lane, const struct event *event)
{
    uint64_t cpu_ns = (uint64_t)event->second << 32 | event->first;
    if (!lane->thread_id || !is_possible(cpu_ns))
        return false;
    add_cpu_time(lane, cpu_ns);
    return true;
}

REGISTER_TABLE(.handlers[RECORD_SAMPLE] = add_sample,
               .handlers[RECORD_UNSAMPLED_TIME] = add_unsampled_time)
