"""Threads that wait long for a lock.

An ecall sleeps on one of the SDK's locks while its owner holds it for a long time, so the threads
take turns instead of working side by side. Spinning would not help.

Shorten the critical section, or split the lock. There is no forecast, as the trace does not show
how much of that work needs the lock. A thread that gets a contended lock also passes it on, so an
ecall that hardly ever wakes another is taken as idle on a condition variable, and not reported.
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
            0.10, "share of thread time that one ecall must spend in longer sleeps", is_share=True
        )
    },
    main_problem="locks that are held for long",
    explains_lock_waits=True,
)

_FEWEST_WAKES_PER_SLEEP = 0.25
_ADVICE = (
    Advice("shorten", "Shorten the critical section: do slow work and ocalls outside the lock."),
    Advice("split", "Split the lock: one for each part of the data, or a read-write lock."),
)
_CHANGE = Change(
    "lock(&m); compute(); update(); unlock(&m);", "compute(); lock(&m); update(); unlock(&m);"
)


def find(context: Context) -> Iterator[Proposal]:
    locks, total_ns = context.analysis.locks, context.analysis.threads.breakdown.total_ns
    for function_id, slept_ns in locks.long_slept_ns_by_ecall.items():
        call, sleeps = context.calls.get(function_id), locks.long_sleeps_by_ecall[function_id]
        if not call or sleeps < context.min_calls:
            continue
        if not reaches(slept_ns, context.weights["long-lock.share"], total_ns):
            continue
        if _wakes_in(function_id, context) < _FEWEST_WAKES_PER_SLEEP * sleeps:
            continue
        finding = context.about_calls(
            RULE,
            [call],
            title=f"Shorten the critical section that {call.name} waits for",
            evidence=(
                f"It slept {sleeps:,} times while the lock was held for long: "
                f"{units.duration(slept_ns)}, or {units.percent(min(slept_ns / total_ns, 1))} "
                "of thread time.",
                "Threads that take turns through a condition variable look the same.",
            ),
            advice=_ADVICE,
            change=_CHANGE,
        )
        yield Proposal(finding)


def _wakes_in(function_id: int, context: Context) -> int:
    return sum(
        edge.count
        for edge in context.analysis.calls.graph.direct
        if edge.parent_id == function_id and context.calls[edge.child_id].role == "wake"
    )
