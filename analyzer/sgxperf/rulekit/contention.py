"""Finds the ecalls whose threads slow each other down without sleeping, and the lock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.work.activities import Use
from sgxperf.analysis.work.scaling import Level, Scaling
from sgxperf.rulekit import work
from sgxperf.rulekit.context import Context
from sgxperf.rulekit.rule import Weight
from sgxperf.runtimes.work import Activity

CONTENTION = {
    **work.WORK,
    "spinning.slowdown": Weight(
        1.5, "calls with more threads inside take this many times the processor time"
    ),
}
_SPINNING: tuple[Activity, ...] = ("allocation", "spin-lock")
# Below this, the runtime's own locks around a transition explain a slowdown.
_LEAST_WORK_NS = 5_000
_LEAST_SHARE = 0.02
_SIDE_BY_SIDE = 1.2  # calls at once, on average
_SLOWDOWN_AT_A_KNOWN_LOCK = 1.2
_STANDARD_ERRORS = 3


class Slowdown(NamedTuple):
    call: CallStats
    calm: Level
    crowded: Level  # the level that loses the most time
    factor: float  # of all the higher levels together
    lost_ns: float  # thread time


class Lock(NamedTuple):
    activity: Activity
    uses: list[Use]
    times_ns: dict[int, float]  # in its functions, by ecall
    slowdowns: list[Slowdown]  # the largest first; empty if too few calls ran alone


def contended_locks(context: Context) -> list[Lock]:
    """Those that the profile names."""
    locks = []
    for activity in _SPINNING:
        uses = work.activities(context).of(activity)
        calls = work.largest(work.time_of(uses, context), context)
        calls = [call for call in calls if _could_spin(call, context)]
        ids = {call.id for call in calls}
        uses = [use for use in uses if use.place.ecall_id in ids]
        if not work.matters(times_ns := work.time_of(uses, context), context):
            continue
        compared = [each for call in calls if (each := _slowdown_of(call, context))]
        slower = [each for each in compared if each.factor >= _SLOWDOWN_AT_A_KNOWN_LOCK]
        if slower or (not compared and _is_mostly_crowded(_levels(calls[0], context))):
            locks.append(Lock(activity, uses, times_ns, sorted(slower, key=lambda s: -s.lost_ns)))
    return locks


def unexplained_slowdowns(locks: Sequence[Lock], context: Context) -> list[Slowdown]:
    """Of the ecalls that are at none of these locks. The largest comes first."""
    explained = {id_ for lock in locks for id_ in lock.times_ns}
    slowdowns = [
        slowdown
        for call in context.calls.values()
        if call.kind == "ecall" and call.id not in explained and _could_spin(call, context)
        if (slowdown := _slowdown_of(call, context))
        if slowdown.factor >= context.weights["spinning.slowdown"]
    ]
    is_costly = work.matters({each.call.id: each.lost_ns for each in slowdowns}, context)
    return sorted(slowdowns, key=lambda each: -each.lost_ns) if is_costly else []


def spins(function_id: int, context: Context) -> bool:
    locks = context.derived(contended_locks)
    if any(function_id in lock.times_ns for lock in locks):
        return True
    return any(each.call.id == function_id for each in unexplained_slowdowns(locks, context))


def _could_spin(call: CallStats, context: Context) -> bool:
    """It also tells that two more passes over the trace cost little beside these calls."""
    work_ns = work.work_ns(call, context)
    if work_ns < _LEAST_WORK_NS * max(call.count, context.analysis.calls.count() / 2):
        return False
    is_large = work.share_of_run({call.id: work_ns}, context) >= _LEAST_SHARE
    return is_large and _runs_side_by_side(call, context)


def _runs_side_by_side(ecall: CallStats, context: Context) -> bool:
    """Whether other threads may be in its enclave at the same time."""
    first_ns, last_ns = ecall.span_ns
    others_ns = sum(
        other.own_ns
        for other in context.calls.values()
        if other.kind == "ecall" and other.image_id == ecall.image_id
        if other.span_ns[0] < last_ns and other.span_ns[1] > first_ns
    )
    hull_ns = max(last_ns - first_ns, 1)
    callers = sum(bool(thread.ecalls) for thread in context.analysis.threads.summaries)
    return callers > 1 and max(ecall.parallelism, others_ns / hull_ns) >= _SIDE_BY_SIDE


def _levels(call: CallStats, context: Context) -> Sequence[Level]:
    return context.analysis.results.of(Scaling).get(call.id, ())


def _is_mostly_crowded(levels: Sequence[Level]) -> bool:
    """Of two threads' only calls, one has to start alone."""
    crowded = sum(level.calls for level in levels if level.at_once > 1)
    return crowded > 0 and 2 * crowded >= sum(level.calls for level in levels)


def _slowdown_of(call: CallStats, context: Context) -> Slowdown | None:
    """None unless there are enough calls at two levels to compare them."""
    levels = _levels(call, context)
    calm = next((level for level in levels if level.calls >= context.min_calls), None)
    higher = [level for level in levels if calm and level.at_once > calm.at_once]
    calls = sum(level.calls for level in higher)
    if not calm or calls < context.min_calls or not calm.mean_ns:
        return None
    mean_ns = sum(level.mean_ns * level.calls for level in higher) / calls
    variance = sum(level.variance * level.calls for level in higher) / calls
    error_ns = math.sqrt(variance / calls + calm.variance / calm.calls)
    excess_ns = mean_ns - calm.mean_ns
    excess_ns = excess_ns if excess_ns > _STANDARD_ERRORS * error_ns else 0
    lost_ns = excess_ns * call.count * calls / sum(level.calls for level in levels)
    return Slowdown(
        call=call,
        calm=calm,
        crowded=max(higher, key=lambda level: level.calls * (level.mean_ns - calm.mean_ns)),
        factor=1 + excess_ns / calm.mean_ns,
        lost_ns=work.elapsed_ns(lost_ns, call, context),
    )
