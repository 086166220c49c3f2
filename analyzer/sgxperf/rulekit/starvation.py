"""Finds the switchless calls whose callers and workers take turns on too few cores."""

from collections.abc import Collection
from typing import NamedTuple

from sgxperf.analysis.calls.result import CallStats
from sgxperf.rulekit import work
from sgxperf.rulekit.context import Context

_WAITING_SHARE = 0.25
_SLOWER_THAN_A_TRANSITION = 10
_LONGEST_TURN_NS = 20_000_000  # of the scheduler; a longer call is taken as work
_LATE_SHARE = 0.01


class Starved(NamedTuple):
    call: CallStats
    call_ns: float
    holders: list[CallStats]  # the ecalls whose own time holds the waits
    is_typical: bool = True  # or `call_ns` is a mean, and most calls are quick


def starved_calls(context: Context) -> list[Starved]:
    frequent = [
        call
        for call in context.switchless
        if call.switchless and call.latency and call.count >= context.min_calls
        if call.switchless.served or call.switchless.unknown  # or there may be no worker at all
    ]
    ecalls = [_as_ecall(call, context) for call in frequent if call.kind == "ecall"]
    ecalls = [each for each in ecalls if _is_starved(each, context)]
    # A worker times an ocall, so the waits for it show only as a slow ecall around it.
    waking = context.runtime.worker_waking_ocall
    wakes = sum(call.count for call in context.calls.values() if call.name == waking)
    ocalls = [
        _as_ocall(call, context)
        for call in frequent
        if call.kind == "ocall" and call.switchless
        if ecalls or call.switchless.fallback + wakes >= _LATE_SHARE * call.count
    ]
    return ecalls + [each for each in ocalls if _is_starved(each, context)]


def _as_ecall(call: CallStats, context: Context) -> Starved:
    """While both have a core the calls are quick, so a few of them may hold all the waiting."""
    typical_ns = call.latency.median_ns if call.latency else 0
    if call.latency and typical_ns < _least_ns(call, context):
        return Starved(call, call.latency.mean_ns, [call], is_typical=False)
    return Starved(call, typical_ns, [call])


def _as_ocall(call: CallStats, context: Context) -> Starved:
    """Only the calls that fell back have a parent. Failing those, it is the ecall around them."""
    first_ns, last_ns = call.span_ns
    around = (
        other
        for other in context.calls.values()
        if other.kind == "ecall" and other.image_id == call.image_id
        if other.span_ns[0] <= first_ns and other.span_ns[1] >= last_ns
    )
    holders = [context.calls[edge.parent_id] for edge in context.parents[call.id]] or [*around][:1]
    sorted_out = work.activities(context)
    own_ns = float(sum(holder.own_ns for holder in holders))
    # The samples can show that those ecalls are busy with something else.
    waits = ("switchless", "crossing", "spin-lock")
    busy = [use for use in sorted_out.uses if use.place.activity not in waits]
    busy_ns = work.time_of(busy, context) if sorted_out.is_sampled else {}
    if 2 * sum(busy_ns.get(holder.id, 0) for holder in holders) > own_ns:
        return Starved(call, 0, [])
    return Starved(call, own_ns / call.count, holders)


def _least_ns(call: CallStats, context: Context) -> float:
    return _SLOWER_THAN_A_TRANSITION * context.transition.recorded(call.kind)


def _is_starved(candidate: Starved, context: Context) -> bool:
    is_slow = candidate.call_ns >= _least_ns(candidate.call, context)
    is_work = candidate.is_typical and candidate.call_ns > _LONGEST_TURN_NS
    return is_slow and not is_work and waiting_share(candidate.holders, context) >= _WAITING_SHARE


def waiting_share(holders: Collection[CallStats], context: Context) -> float:
    """For a CPU. A worker that is woken may take the core before the waking ocall has returned."""
    waking = context.runtime.worker_waking_ocall
    children = {edge.child_id for holder in holders for edge in context.children[holder.id]}
    calls = [*holders, *(c for c in map(context.calls.get, children) if c and c.name == waking)]
    waiting_ns = sum(work.waiting_ns(call, context) for call in calls)
    return min(waiting_ns / max(sum(call.own_ns for call in calls), 1), 1)
