"""Finds what a request is, where it is not simply one ecall."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sgxperf.analysis.calls.result import CallStats, CallSummary
from sgxperf.analysis.requests.result import Basis
from sgxperf.analysis.requests.totals import Totals
from sgxperf.grouping import grouped

_FEWEST_BURSTS = 10
_FEWEST_ECALLS_IN_A_BURST = 3
_SAME_COUNT = 0.02
_AS_MANY_PAUSES = 0.15
# A request also pauses whenever it waits for its client's answer.
_MOST_PAUSES_IN_A_REQUEST = 8
# So many ecalls that are all made equally often show a unit even in a server that never pauses.
_ECALLS_IN_STEP = 5


@dataclass(frozen=True)
class Unit:
    """On each thread, a request lasts from one of `opener_ids` to the next."""

    call: CallStats
    basis: Basis
    count: int
    opener_ids: frozenset[int]
    loop_ids: frozenset[int]  # the calls that enclose many requests, as a server's loop does
    set_up_ids: frozenset[int]  # made only before the first request, or after the last


def named_unit(named: Sequence[CallStats], calls: CallSummary, basis: Basis = "named") -> Unit:
    """Several enclaves may have a call of that name."""
    count, ids = sum(call.count for call in named), frozenset(call.id for call in named)
    around = _enclosing(ids, calls)
    roots = {id_: calls.by_id[id_].count - calls.by_id[id_].nested for id_ in around}
    roots = {id_: made for id_, made in roots.items() if made}
    set_up = _set_up(named, calls) - around
    if count >= 2 * sum(roots.values()) > 0:
        return Unit(named[0], basis, count, ids, frozenset(around), set_up)
    return Unit(named[0], basis, count, ids.union(roots), frozenset(), set_up)


def unit_of_loop(calls: CallSummary, idle_ids: Collection[int]) -> Unit | None:
    """The ocall in which a loop inside the enclave waits for its next request."""
    waiting = [call for call in map(calls.by_id.get, idle_ids) if call and call.role == "ordinary"]
    # A server may accept a connection, and then wait for each of its requests.
    call = max(waiting, key=lambda call: call.count, default=None)
    if not call or call.count < _FEWEST_BURSTS:
        return None
    unit = named_unit([call], calls, "loop")
    # A loop that only keeps time, beside ecalls that do the work, serves no requests.
    other_ecalls = sum(c.count - c.nested for c in calls.functions if c.kind == "ecall")
    return unit if unit.loop_ids and 2 * other_ecalls < call.count else None


def unit_of_bursts(calls: CallSummary, totals: Totals) -> Unit | None:
    """An ecall that is made once in each burst of many. None unless the trace shows it clearly."""
    ecalls = [c for c in calls.functions if c.kind == "ecall" and 2 * c.nested < c.count]
    made = sum(call.count for call in ecalls)
    by_count = grouped((call.count, call) for call in ecalls)
    best: list[CallStats] = []
    for count in sorted(by_count, reverse=True):
        if count < _FEWEST_BURSTS or made < _FEWEST_ECALLS_IN_A_BURST * count:
            continue
        near = (n for n in by_count if abs(n - count) <= _SAME_COUNT * count)
        in_step = _through_the_run([call for n in near for call in by_count[n]], ecalls)
        if len(in_step) > len(best) and _fits_pauses(count, len(in_step), totals):
            best = in_step
    if not best:
        return None
    call = max(best, key=lambda c: (totals.pause_ns_before.get(c.id, 0), -c.span_ns[0]))
    set_up = _set_up([call], calls)
    return Unit(call, "bursts", call.count, frozenset([call.id]), frozenset(), set_up)


def _through_the_run(some: Sequence[CallStats], ecalls: Sequence[CallStats]) -> list[CallStats]:
    """Those among which most ecalls are made. The others belong to one phase, or to a side job."""
    made, threads = sum(c.count for c in ecalls), max(c.thread_count for c in ecalls)
    busiest = max(ecalls, key=lambda call: call.count)
    start_ns, end_ns = busiest.span_ns

    def is_throughout(call: CallStats) -> bool:
        shared_ns = min(call.span_ns[1], end_ns) - max(call.span_ns[0], start_ns)
        return shared_ns >= 0.7 * max(call.span_ns[1] - call.span_ns[0], end_ns - start_ns)

    found = [call for call in some if is_throughout(call) and 2 * call.thread_count >= threads]
    return found if found and 2 * sum(c.count for c in ecalls if is_throughout(c)) > made else []


def _fits_pauses(count: int, ecalls_in_step: int, totals: Totals) -> bool:
    pauses = totals.pauses.tolist()
    if sum(abs(n - count) <= _AS_MANY_PAUSES * count for n in pauses) >= 2:
        return True
    if ecalls_in_step >= _ECALLS_IN_STEP:
        return bool(pauses[0] <= _MOST_PAUSES_IN_A_REQUEST * count)
    return ecalls_in_step > 1 and 0.8 * count <= pauses[0] <= _MOST_PAUSES_IN_A_REQUEST * count


def _enclosing(ids: Collection[int], calls: CallSummary) -> set[int]:
    parents: Mapping[int, list[int]] = grouped(
        (edge.child_id, edge.parent_id)
        for edge in calls.graph.direct
        # A set-up ecall may make the same ocall once or twice.
        if 100 * edge.count > calls.by_id[edge.child_id].count
    )
    found: set[int] = set()
    waiting = list(ids)
    while waiting:
        new = set(parents[waiting.pop()]) - found - set(ids)
        found |= new
        waiting += new
    return found


def _set_up(units: Sequence[CallStats], calls: CallSummary) -> frozenset[int]:
    count = sum(call.count for call in units)
    first_ns, last_ns = min(c.span_ns[0] for c in units), max(c.span_ns[1] for c in units)
    outside = (c for c in calls.functions if c.span_ns[1] <= first_ns or c.span_ns[0] >= last_ns)
    return frozenset(call.id for call in outside if count > 1 and call not in units)
