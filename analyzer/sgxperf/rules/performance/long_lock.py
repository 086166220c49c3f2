"""Threads that wait long for a lock.

An ecall sleeps on one of the SDK's locks while its owner holds it for a long time, so the threads
take turns instead of working side by side. Spinning would not help.

Shorten the critical section, or split the lock. There is no forecast, as the trace does not show
how much of that work needs the lock. A thread that gets a contended lock also passes it on, so an
ecall that hardly ever wakes another is taken as idle on a condition variable, and not reported.
With --stacks, the two are told apart for certain.
"""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule, Weight
from sgxperf.rulekit.equations import reaches

RULE = Rule(
    __name__,
    order=60,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights={
        "long-lock.share": Weight(
            0.10,
            "share of the time in calls that one ecall must spend in longer sleeps",
            is_share=True,
        )
    },
    explains_lock_waits=True,
    likely_gain=0.8,  # so it comes before advice on the work, if most of that holds the lock
)

_FEWEST_WAKES_PER_SLEEP = 0.25
_LOOKS_THE_SAME = "Threads that take turns through a condition variable look the same."
_ADVICE = (
    Advice("shorten", "Shorten the critical section: do slow work and ocalls outside the lock."),
    Advice("split", "Split the lock: one for each part of the data, or a read-write lock."),
)
_CHANGE = Change(
    "lock(&m); compute(); update(); unlock(&m);", "compute(); lock(&m); update(); unlock(&m);"
)


def find(context: Context) -> Iterator[Proposal]:
    locks, whole = context.analysis.locks, context.analysis.threads.breakdown
    total_ns = max(whole.total_ns - whole.outside_ns, 1)  # a thread in the host wants no lock
    for function_id, slept_ns in locks.long_slept_ns_by_ecall.items():
        call, sleeps = context.calls.get(function_id), locks.long_sleeps_by_ecall[function_id]
        if not call or sleeps < context.min_calls:
            continue
        if not reaches(slept_ns, context.weights["long-lock.share"], total_ns):
            continue
        kinds = {g.kind: g.slept_ns for g in context.waits.sleeps if g.ecall_id == function_id}
        if 2 * kinds.get("condition", 0) > slept_ns:
            continue
        is_mutex = 2 * kinds.get("mutex", 0) > slept_ns
        if not is_mutex and _wakes_in(function_id, context) < _FEWEST_WAKES_PER_SLEEP * sleeps:
            continue
        share = units.percent(
            min(slept_ns / max(call.latency.covered_ns if call.latency else 0, 1), 1)
        )
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Shorten the critical section that {call.name} waits for",
            headline="The main problem is locks that are held for long: threads take turns in "
            f"{call.name}, which sleeps for {share} of its time.",
            evidence=(
                f"It slept {sleeps:,} times while the lock was held for long: "
                f"{units.duration(slept_ns)}, or {units.percent(min(slept_ns / total_ns, 1))} "
                "of all threads' time in calls.",
                "It waits for a mutex." if is_mutex else _LOOKS_THE_SAME,
            ),
            advice=_ADVICE,
            change=_CHANGE,
        )
        # At stake is the time in which one thread has the lock, and all the others sleep.
        yield Proposal(finding, other_stake_ns=slept_ns / max(call.parallelism - 1, 1))


def _wakes_in(function_id: int, context: Context) -> int:
    return sum(
        edge.count
        for edge in context.analysis.calls.graph.direct
        if edge.parent_id == function_id and context.calls[edge.child_id].role == "wake"
    )
