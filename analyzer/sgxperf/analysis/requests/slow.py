"""Compares the slow requests with typical ones.

Each slow request is put down to the call that holds most of its extra time. Those with the same
call then form a group, whose figures tell the cause.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import numpy as np

from sgxperf.analysis.calls.result import CallSite
from sgxperf.analysis.requests.delays import Delays, delays_of
from sgxperf.analysis.requests.result import (
    FEWEST_REQUESTS,
    NOISE,
    Cause,
    Contrast,
    First,
    Request,
    SlowGroup,
)
from sgxperf.analysis.requests.table import Cells, Floats, Table
from sgxperf.analysis.streaming import Scope
from sgxperf.analysis.streaming.groups import ranges, ranks_in_groups, rows_by_key
from sgxperf.runtimes.runtime import LOCK_ROLES, Role
from sgxperf.trace.columns import Column, Mask

# An interrupt or a cold cache explains as much.
_LEAST_EXCESS_NS = 10_000
_LEAST_SHARE = 0.01
# The first request has a cause of its own if it is so much slower than the other slow ones.
_FAR_SLOWER = 3
_CROWDED = 1.4
# On a busy machine, extra work also waits longer for a CPU. It is still the cause if it is this
# much of the extra time, or this long.
_OWN_SHARE, _SURELY_OWN_NS = 0.1, 2_000_000
# A request with so many times less excess than most of its group's time has another cause.
_FAR_QUICKER = 20
_NAMED_REQUESTS = 20


@dataclass(frozen=True, eq=False)
class RequestSet:
    """Some requests, with the means of their cells by function id."""

    rows: Column
    count: float
    time_ns: float
    threads: float
    calls: Floats
    own_ns: Floats
    net_ns: Floats  # the same, without waits for a CPU
    blocked_ns: Floats
    not_measured_ns: Floats


class Comparison(NamedTuple):
    group: SlowGroup
    slow: RequestSet
    typical: RequestSet


class SlowRequests:
    def __init__(
        self, table: Table, scope: Scope, roles: Mapping[int, Role], ocall_ns: int
    ) -> None:
        """`ocall_ns` is the cost of a transition."""
        self._table, self._scope, self._roles, self._ocall_ns = table, scope, roles, ocall_ns
        self._cell_starts = np.searchsorted(table.cells.request, np.arange(len(table) + 1))

    @functools.cached_property
    def _delays(self) -> Delays:
        return delays_of(self._table, self._scope)

    @functools.cached_property
    def _no_cpu_ns(self) -> Column:
        return self._table.sum_by_request(self._delays.no_cpu_ns)

    @functools.cached_property
    def _net_ns(self) -> Column:
        """A stall of the recorder is often itself a wait, so the two are not added."""
        lost_ns = np.maximum(self._no_cpu_ns, self._delays.recorder_ns)
        return np.asarray(np.maximum(self._table.time_ns - lost_ns, 0))

    def among(self, rows: Column, kind_ns: float, site: CallSite | None) -> Iterator[Comparison]:
        """`rows` are requests that should be alike. `kind_ns` is the time of all of their kind."""
        table = self._table
        if table.weight[rows].sum() < FEWEST_REQUESTS:
            return
        (median_ns,) = table.percentiles(table.time_ns, rows, 50)
        limit_ns = max(median_ns * self._scope.settings.slow_factor, median_ns + _LEAST_EXCESS_NS)
        is_slow = table.time_ns[rows] >= limit_ns
        slow = rows[is_slow]
        if (table.time_ns[slow] - median_ns) @ table.weight[slow] < _LEAST_SHARE * kind_ns:
            return
        typical = self._set(rows[~is_slow])
        # One that is slow only for a stall of the recorder is neither slow nor typical.
        slow = slow[table.time_ns[slow] - self._delays.recorder_ns[slow] >= limit_ns]
        is_own = self._net_ns[slow] >= limit_ns
        least_ns = np.minimum(_OWN_SHARE * (table.time_ns[slow] - median_ns), _SURELY_OWN_NS)
        is_own &= self._net_ns[slow] - median_ns >= least_ns
        groups = [*self._disturbed(slow[~is_own], typical), *self._explained(slow[is_own], typical)]
        for group, members in groups:
            if group.excess_total_ns >= _LEAST_SHARE * kind_ns:
                group = replace(group, share=min(group.excess_total_ns / kind_ns, 1), site=site)
                yield Comparison(group, members, typical)

    def _cells_of(self, rows: Column) -> Column:
        starts = self._cell_starts[rows]
        return ranges(starts, self._cell_starts[rows + 1] - starts)

    def _set(self, rows: Column) -> RequestSet:
        table, delays, at = self._table, self._delays, self._cells_of(rows)
        cells, weights = table.cells.take(at), table.weight[rows]
        count = float(weights.sum())
        cell_weights = table.weight[cells.request] / count

        def means(values: Column) -> Floats:
            totals = np.bincount(
                cells.function_id, values * cell_weights, self._scope.function_slots
            )
            return totals.astype(np.float64)

        return RequestSet(
            rows=rows,
            count=count,
            time_ns=float(table.time_ns[rows] @ weights) / count,
            threads=float(delays.threads[rows] @ weights) / count,
            calls=means(cells.calls),
            own_ns=means(cells.own_ns),
            net_ns=means(cells.own_ns - delays.no_cpu_ns[at]),
            blocked_ns=means(delays.blocked_ns[at]),
            not_measured_ns=means(delays.not_measured_ns[at]),
        )

    def _disturbed(
        self, rows: Column, typical: RequestSet
    ) -> Iterator[tuple[SlowGroup, RequestSet]]:
        by_recorder = self._delays.recorder_ns[rows] >= self._no_cpu_ns[rows]
        causes: dict[Cause, Mask] = {"recorder": by_recorder, "no-cpu": ~by_recorder}
        for cause, members in causes.items():
            if members.any():
                slow = self._set(rows[members])
                function_id = int(self._table.openers.function_id[slow.rows[0]])
                yield self._group(cause, function_id, slow, typical), slow

    def _explained(
        self, rows: Column, typical: RequestSet
    ) -> Iterator[tuple[SlowGroup, RequestSet]]:
        if not len(rows):
            return
        for key, positions in rows_by_key(self._culprits(rows, typical)):
            members = rows[positions]
            function_id, is_unclear = divmod(key, 2)
            first, is_first = self._firsts(members, typical)
            for chosen, of in ((members[is_first], first), (members[~is_first], None)):
                if len(chosen):
                    slow = self._set(self._without_stragglers(chosen, typical))
                    yield self._described(of, function_id, bool(is_unclear), slow, typical), slow

    def _without_stragglers(self, rows: Column, typical: RequestSet) -> Column:
        excess_ns = np.maximum(self._net_ns[rows] - typical.time_ns, 1)
        usual_ns = np.average(excess_ns, weights=excess_ns * self._table.weight[rows])
        return np.asarray(rows[_FAR_QUICKER * excess_ns >= usual_ns])

    def _culprits(self, rows: Column, typical: RequestSet) -> Column:
        """Twice the id of the function that grows most, plus 1 if that time was not measured."""
        at = self._cells_of(rows)
        cells: Cells = self._table.cells.take(at)
        growth_ns = cells.own_ns - self._delays.no_cpu_ns[at] - typical.net_ns[cells.function_id]
        # An ocall's transition lies in its ecall's own time, and is the ocall's doing.
        is_ocall = ~self._scope.is_ecall[cells.function_id]
        crossing_ns = (cells.calls - typical.calls[cells.function_id]) * self._ocall_ns * is_ocall
        of_request_ns = np.bincount(cells.request, crossing_ns)[cells.request]
        growth_ns += np.where(is_ocall, crossing_ns, -np.maximum(of_request_ns, 0))
        order = np.lexsort((-growth_ns, cells.request))
        best = order[ranks_in_groups(cells.request[order]) == 0]
        is_unclear = 2 * self._delays.not_measured_ns[at[best]] > growth_ns[best]
        # An ocall that typical requests do not make is a cause, however its time went.
        is_unclear &= typical.calls[cells.function_id[best]] >= 0.5
        return np.asarray(2 * cells.function_id[best] + is_unclear)

    def _firsts(self, rows: Column, typical: RequestSet) -> tuple[First | None, Mask]:
        """Which of these are slow for being first. A flush in every hundredth is not."""
        for first, is_first in zip(get_args(First), self._table.is_first, strict=True):
            chosen = is_first[rows]
            if not chosen.any() or 2 * is_first[typical.rows].sum() > len(typical.rows):
                continue
            others_ns = np.median(self._net_ns[rows[~chosen]]) if not chosen.all() else 0
            chosen = chosen & (self._net_ns[rows] >= _FAR_SLOWER * others_ns)
            # If only one of many threads starts slowly, that is not for being a thread's first.
            if chosen.sum() > is_first[typical.rows].sum():
                return first, chosen
        return None, np.zeros(len(rows), bool)

    def _described(
        self,
        first: First | None,
        function_id: int,
        is_unclear: bool,
        slow: RequestSet,
        typical: RequestSet,
    ) -> SlowGroup:
        is_ocall = not self._scope.is_ecall[function_id]
        cause: Cause = "slow-ocall" if is_ocall else "work"
        if first:
            cause = "first"
        elif self._roles[function_id] in LOCK_ROLES:
            cause = "lock"
        elif _are_extra(slow, typical)[function_id]:
            cause = "extra-ocall" if is_ocall else "extra-ecall"
        elif is_unclear:
            cause = "not-measured"
        elif is_ocall and 2 * slow.blocked_ns[function_id] >= slow.own_ns[function_id]:
            cause = "waiting-ocall"
        elif slow.threads >= _CROWDED * typical.threads:
            cause = "more-threads"
        group = self._group(cause, function_id, slow, typical)
        is_telling = (slow.calls >= 0.9) & (typical.calls <= 0.1) & ~self._scope.is_ecall
        telling = [
            i for i in np.flatnonzero(is_telling).tolist() if self._roles[i] not in LOCK_ROLES
        ]
        if telling and cause not in (*NOISE, "extra-ocall") and function_id not in telling:
            group = replace(group, telltale=self._scope.trace.functions[telling[0]])
        return replace(group, first=first, is_waking=self._roles[function_id] == "wake")

    def _group(
        self, cause: Cause, function_id: int, slow: RequestSet, typical: RequestSet
    ) -> SlowGroup:
        excess_ns = (slow.own_ns - typical.own_ns) * slow.count
        grown = [] if cause in NOISE else np.flatnonzero(excess_ns > 0).tolist()
        is_measured = 2 * slow.not_measured_ns[function_id] <= slow.own_ns[function_id]
        return SlowGroup(
            cause=cause,
            count=round(slow.count),
            time_ns=Contrast(slow.time_ns, typical.time_ns),
            excess_total_ns=round((slow.time_ns - typical.time_ns) * slow.count),
            share=0,
            function=self._scope.trace.functions[function_id],
            calls=Contrast(float(slow.calls[function_id]), float(typical.calls[function_id])),
            own_ns=Contrast(float(slow.own_ns[function_id]), float(typical.own_ns[function_id])),
            blocked_ns=float(slow.blocked_ns[function_id])
            if is_measured and self._delays.is_recorded
            else None,
            excess_by_function_ns={id_: float(excess_ns[id_]) for id_ in grown},
            threads=Contrast(slow.threads, typical.threads),
            slowest=self._slowest(slow.rows),
        )

    def _slowest(self, rows: Column) -> tuple[Request, ...]:
        table, origin_ns = self._table, self._scope.trace.start_ns
        net_ns = table.time_ns[rows] - self._delays.recorder_ns[rows]
        rows = rows[np.argsort(-net_ns, kind="stable")[:_NAMED_REQUESTS]]
        starts_ns, ends_ns = table.openers.start_ns[rows], table.end_ns[rows]
        columns = (table.openers.id[rows], starts_ns - origin_ns, ends_ns - origin_ns)
        return tuple(map(Request, *(column.tolist() for column in columns)))


def _are_extra(slow: RequestSet, typical: RequestSet) -> Mask:
    return np.asarray(slow.calls >= np.maximum(2 * typical.calls, typical.calls + 0.5))
