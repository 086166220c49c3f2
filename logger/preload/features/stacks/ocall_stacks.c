/* Each ocall of each thread may have one stack an interval, and a burst beyond that. As it runs
 * further into debt, its chance is halved again and again. The chance depends only on earlier
 * calls, so weighting by its inverse gives unbiased counts, whatever pattern the callers follow. */
#include "ocall_stacks.h"

#include "enclave_code.h"
#include "record/call_stream.h"
#include "unwinding.h"

#define INTERVAL_NS 2000000
#define SLOW_NS 100000
/* On hardware each word is read by the kernel. */
#define HARDWARE_COST_FACTOR 10
#define BURST_STACKS 256
#define STACKS_PER_HALVING 128
#define MOST_SHARERS 4
#define DRAWS_BETWEEN_COUNTS 64

static uint64_t cost_factor(void)
{
    return runtime.is_hardware ? HARDWARE_COST_FACTOR : 1;
}

bool ocall_is_slow(uint64_t duration_ns)
{
    return (int64_t)duration_ns >= (int64_t)(SLOW_NS * cost_factor());
}

/* Past their bursts, up to a few ocalls share one ocall's allowance. Returns how many do. */
static uint32_t sharer_count(struct sampled_thread *thread, uint64_t now_ns)
{
    if (thread->drawn_count++ % DRAWS_BETWEEN_COUNTS == 0) {
        uint64_t limit_ns = now_ns + cost_factor() * INTERVAL_NS * BURST_STACKS / 2;
        thread->indebted_count = 0;
        for (size_t i = 0; i < PACED_OCALLS; i++)
            thread->indebted_count += thread->paces[i].paid_until_ns > limit_ns;
    }
    return thread->indebted_count < MOST_SHARERS ? thread->indebted_count : MOST_SHARERS;
}

uint32_t ocall_stack_draw(struct sampled_thread *thread, uint64_t now_ns)
{
    const struct crossing *crossing = &thread->crossing;
    struct ocall_pace *pace =
        &thread->paces[(crossing->ocall.index + crossing->enclave_entry * 37) % PACED_OCALLS];
    bool is_rare = now_ns >= pace->last_call_ns + INTERVAL_NS * cost_factor();
    pace->last_call_ns = now_ns;
    if (is_rare)
        return 1;
    uint64_t debt_ns = pace->paid_until_ns > now_ns ? pace->paid_until_ns - now_ns : 0;
    uint64_t debt =
        runtime.is_hardware ? debt_ns / INTERVAL_NS / HARDWARE_COST_FACTOR : debt_ns / INTERVAL_NS;
    uint64_t halvings = debt < BURST_STACKS ? 0 : 1 + (debt - BURST_STACKS) / STACKS_PER_HALVING;
    uint32_t weight = 1U << (halvings < MOST_HALVINGS ? halvings : MOST_HALVINGS);
    if ((sampled_thread_random(thread) >> 32) & (weight - 1))
        return 0;
    uint32_t sharers = halvings ? sharer_count(thread, now_ns) : 1;
    pace->paid_until_ns = now_ns + debt_ns + INTERVAL_NS * cost_factor() * (sharers ? sharers : 1);
    return weight;
}

static void unwind(struct sampled_thread *thread, const struct enclave_code *enclave)
{
    struct walk *walk = &thread->ocall_walk;
    if (thread->read_enclave_entry != thread->crossing.enclave_entry)
        memory_reader_forget(&walk->reader);
    thread->read_enclave_entry = thread->crossing.enclave_entry;
    struct registers registers;
    enum stack_gap gap = enclave_code_open(enclave, &walk->reader);
    if (!gap && !runtime.sdk->registers->at_ocall(&walk->reader, &thread->crossing.ocall,
                                                  &thread->slot_hint, &registers))
        gap = GAP_NO_OCALL_CONTEXT;
    if (gap)
        unwind_nothing(walk, SIDE_ENCLAVE, gap);
    else
        unwind_ocall(walk, &enclave->unit, &registers);
}

void ocall_stack_take(struct sampled_thread *thread, enum ocall_moment moment, uint32_t weight)
{
    /* A signal handler can make an ocall while another's stack is being taken. */
    if (*session_hold || session_is_stopped() || thread->is_unwinding_ocall)
        return;
    thread->is_unwinding_ocall = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct crossing *crossing = &thread->crossing;
    struct walk *walk = &thread->ocall_walk;
    struct enclave_code *enclave = enclave_code_take_by_entry(crossing->enclave_entry);
    if (enclave) {
        unwind(thread, enclave);
        enclave_code_release(enclave);
    } else {
        unwind_nothing(walk, SIDE_ENCLAVE, GAP_UNKNOWN_ENCLAVE);
    }
    walk->stack.enclave_entry = crossing->enclave_entry;
    walk->stack.moment = (uint8_t)moment;
    call_stream_write(RECORD_OCALL_STACK, weight, crossing->ocall.index, &walk->stack,
                      unwound_bytes(walk));
    crossing->taken_weight = weight;
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_unwinding_ocall = false;
}
