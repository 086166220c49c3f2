"""A thread is made for each task, and ends with it.

Starting a thread inside an enclave takes three ocalls, a new host thread and its entry, and the
creator sleeps until that thread runs. Those sleeps, and the joins, are no lock contention. Host
threads that live for an ecall or two are reported as well; their cost lies outside any call, so it
is estimated.

Keep a pool of threads, and hand the tasks to it. There is no forecast, since a hand-over also
takes a wake-up unless the workers poll.
"""

import itertools
from collections.abc import Iterator, Sequence

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.threads.result import ThreadSummary
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule, Weight, work

RULE = Rule(
    __name__,
    order=45,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        **work.WORK,
        "thread-per-task.host_ns": Weight(50_000, "cost of starting and joining a host thread"),
    },
    explains_slow_calls=True,
    gated_as="warning",
)

# A pool has about as many threads at once as in all.
_TURNOVER = 3
_WORK_SHARE, _SLOWEST_START_NS = 0.8, 500_000
_POOL = "Start the threads once, and hand them tasks through a queue; run tiny tasks in the caller."


def find(context: Context) -> Iterator[Proposal]:
    for call in context.calls.values():
        if call.kind == "ocall" and call.name == context.runtime.work.thread_start_ocall:
            yield from _in_the_enclave(call, context)
    yield from _on_the_host(context)


def _most_at_once(threads: Sequence[ThreadSummary]) -> int:
    steps = sorted([*((t.start_ns, 1) for t in threads), *((t.end_ns, -1) for t in threads)])
    return max([1, *itertools.accumulate(step for _, step in steps)])


def _come_and_go(started: int, at_once: int, context: Context) -> bool:
    return started >= max(context.min_calls, _TURNOVER * at_once)


def _in_the_enclave(starting: CallStats, context: Context) -> Iterator[Proposal]:
    maker_ids = {edge.parent_id for edge in context.parents[starting.id]}
    sleeps = [group for group in context.waits.sleeps if group.ecall_id in {*maker_ids, None}]
    # A start that is refused wakes nobody, so the sleeps count the threads that really ran.
    starts = [group for group in sleeps if group.kind == "thread-start"]
    started = min(sum(group.count for group in starts), starting.count)
    summaries = context.analysis.threads.summaries
    at_once = _most_at_once([t for t in summaries if t.breakdown and t.ocalls and not t.ecalls])
    if not _come_and_go(started, at_once, context):
        return
    starting_ns = starting.own_ns + sum(group.slept_ns for group in starts)
    starting_ns += 2 * started * context.transition.ocall_ns
    joining_ns = sum(group.slept_ns for group in sleeps if group.kind == "join")
    # The critical path goes over to the new thread, so the creator's sleeps are not on it.
    share = min(starting_ns / starting.parallelism / context.judged_ns, 0.995)
    if share < context.weights["work.share"]:
        return
    # Beside long tasks, a start seems slow because the creator waits for a CPU that they hold.
    is_mainly_work = context.waits.breakdown.inside_ns >= _WORK_SHARE * context.judged_ns
    most_ns = started * _SLOWEST_START_NS
    if is_mainly_work and most_ns < context.weights["work.share"] * context.judged_ns:
        return
    maker = context.main_parent(starting)
    finding = context.about_calls(
        RULE,
        [maker or starting],
        title="Keep a pool of threads" + (f" for {maker.name}" if maker else ""),
        headline=f"{maker.name if maker else 'The enclave'} makes a new thread for each task: "
        f"starting {started:,} threads takes {units.percent(share)} of {context.judged_words}.",
        evidence=(
            f"A start takes {units.duration(starting_ns / started)}, and the most threads alive at "
            f"once were {at_once:,}.",
            f"Joining them takes {units.duration(joining_ns)} more, with their work.",
            "These sleeps wait for threads, not for a lock.",
        ),
        advice=(Advice("pool", _POOL, "Each thread of the pool holds a thread slot."),),
        change=Change(
            "pthread_create(&t, NULL, task, data); pthread_join(t, NULL);",
            "submit(&pool, task, data); wait_for(&pool);",
        ),
    )
    yield Proposal(finding, other_stake_ns=(starting_ns + joining_ns) / starting.parallelism)


def _on_the_host(context: Context) -> Iterator[Proposal]:
    threads = [t for t in context.analysis.threads.summaries if t.ecalls and not t.row.is_fibre]
    ended = [t for t in threads if t.row.end_ns is not None and t.row.tid != t.pid]
    at_once = _most_at_once(ended)
    if not _come_and_go(len(ended), at_once, context):
        return
    each_ns = context.weights["thread-per-task.host_ns"]
    stake_ns = min(len(ended) * each_ns, context.waits.breakdown.outside_ns)
    share = min(stake_ns / context.judged_ns, 0.995)
    ecalls = [call for call in context.calls.values() if call.kind == "ecall"]
    if share < context.weights["work.share"] or not ecalls:
        return
    main = max(ecalls, key=lambda call: call.thread_count)
    finding = context.about_calls(
        RULE,
        [main],
        title=f"Keep a pool of host threads for {main.name}",
        headline=f"The host makes a new thread for each task: starting {len(ended):,} threads "
        f"takes about {units.percent(share)} of {context.judged_words}.",
        evidence=(
            f"They make {units.counted(sum(t.ecalls for t in ended), 'ecall')} in all, and the "
            f"most alive at once were {at_once:,}.",
            f"The cost is not measured: it is taken as {units.duration(each_ns)} a thread.",
        ),
        advice=(Advice("pool", _POOL),),
    )
    yield Proposal(finding, other_stake_ns=stake_ns)
