"""What each thread did when, gathered in bounded memory."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sgxperf.analysis.calls.statistics import Statistics
from sgxperf.analysis.streaming import Accumulator, Batch, Periods, Results
from sgxperf.analysis.streaming.groups import rows_by_key, runs
from sgxperf.analysis.timeline.call_keeper import CallKeeper
from sgxperf.analysis.timeline.density import Density, Slices
from sgxperf.analysis.timeline.hold_ups import HoldUps, hold_ups
from sgxperf.analysis.timeline.kept_calls import KeptCalls
from sgxperf.analysis.timeline.kept_stacks import KeptStacks, StackKeeper
from sgxperf.analysis.timeline.sampling import Spans
from sgxperf.trace.columns import NONE, Column, by_id
from sgxperf.trace.stacks import read_stacks

MAX_LANES = 100
_MAX_PERIODS = 5_000  # of each kind, the longest


@dataclass(frozen=True, eq=False)
class Lane:
    thread_id: int
    call_count: int
    density: Density  # of all its calls


class Example(NamedTuple):
    """A single call that stands for its function."""

    id: int
    thread_id: int
    start_ns: int
    net_ns: int  # its duration without `stall_ns`
    stall_ns: int


class Examples(NamedTuple):
    slowest: tuple[Example, ...]
    typical: Example  # the kept call that is closest to the median

    @property
    def all(self) -> tuple[Example, ...]:
        return (*self.slowest, self.typical)


class Period(NamedTuple):
    start_ns: int
    duration_ns: int


@dataclass(frozen=True, eq=False)
class Timeline:
    lanes: tuple[Lane, ...]  # the thread that spent longest in calls first
    call_counts: dict[int, int]  # of the threads that made calls, with a lane or without
    calls: KeptCalls
    examples: dict[int, Examples]  # by function id, for those with a successful call
    hold_ups: HoldUps | None  # None in a trace that does not tell
    stacks: KeptStacks | None  # None unless recorded with --stacks
    # The time that is on the timeline, and is not the program's or was not recorded.
    start_up: tuple[Period, ...]
    pauses: tuple[Period, ...]
    stalls: tuple[Period, ...]
    stalls_by_thread: dict[int, tuple[Period, ...]]

    @property
    def thread_count(self) -> int:
        return len(self.call_counts)


class TimelineAccumulator(Accumulator[Timeline]):
    needs = (Statistics,)

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._calls = CallKeeper(self.scope)
        self._slices = Slices(self.scope.thread_slots)
        recorded = read_stacks(self.trace)
        self._stacks = StackKeeper(self.scope, recorded) if recorded else None

    def add(self, batch: Batch) -> None:
        for spans in Spans.batches(batch.selected_calls, self.trace.start_ns):
            self._slices.add(self._covered(spans))
        has_dropped = self._calls.add(batch)
        if self._stacks:
            self._stacks.add(batch, self._calls, has_dropped)

    def _covered(self, spans: Spans) -> Spans:
        """One call that began hours before a window must not coarsen every slice."""
        selection, origin_ns = self.scope.selection, self.trace.start_ns
        if not selection.is_cut:
            return spans
        starts_ns, durations_ns = selection.clip(spans.start_ns + origin_ns, spans.duration_ns)
        return replace(spans, start_ns=starts_ns - origin_ns, duration_ns=durations_ns)

    def result(self) -> Timeline:
        scope, counts, slices = self.scope, self._calls.counts, self._slices
        active, busy_ns = np.flatnonzero(counts), slices.busy_ns()
        order = np.argsort(-busy_ns.sum(axis=2).max(axis=1)[active], kind="stable")
        lanes = tuple(
            Lane(id_, int(counts[id_]), Density(slices.start_ns, 1 << slices.shift, busy.copy()))
            for id_, busy in ((id_, busy_ns[id_]) for id_ in active[order[:MAX_LANES]].tolist())
        )
        calls = self._calls.result()
        examples = self._examples(calls)
        thread_ids = {lane.thread_id for lane in lanes}
        thread_ids.update(each.thread_id for of_one in examples.values() for each in of_one.all)
        return Timeline(
            lanes=lanes,
            call_counts=dict(zip(active.tolist(), counts[active].tolist(), strict=True)),
            calls=calls,
            examples=examples,
            hold_ups=hold_ups(self.trace, calls.id),
            stacks=self._stacks.result(self._calls) if self._stacks else None,
            start_up=self._periods(scope.chosen.without(scope.attached)),
            pauses=self._periods(scope.attached.without(scope.recorded)),
            stalls=self._periods(scope.stalls.of_any_thread),
            stalls_by_thread={id_: self._periods(scope.stalls.of(id_)) for id_ in thread_ids},
        )

    def _periods(self, periods: Periods) -> tuple[Period, ...]:
        lengths_ns = periods.ends - periods.starts
        rows = np.flatnonzero(self.scope.chosen.overlap_ns(periods.starts, periods.ends))
        rows = np.sort(rows[np.argsort(-lengths_ns[rows], kind="stable")[:_MAX_PERIODS]])
        starts_ns = periods.starts[rows] - self.trace.start_ns
        return tuple(map(Period, starts_ns.tolist(), lengths_ns[rows].tolist()))

    def _examples(self, kept: KeptCalls) -> dict[int, Examples]:
        is_timed = (kept.status <= 0) & (kept.duration_ns != NONE)
        net_ns = kept.duration_ns - kept.stall_ns
        columns = (kept.id, kept.thread_id, kept.start_ns, net_ns, kept.stall_ns)

        def example(row: int) -> Example:
            return Example(*(int(column[row]) for column in columns))

        slowest = self._calls.slowest.spans()
        rows = np.flatnonzero(np.isin(kept.id, slowest.id))
        row_of = dict(zip(kept.id[rows].tolist(), rows.tolist(), strict=True))
        latencies = {c.id: c.latency for c in self.results.of(Statistics) if c.latency}
        medians_ns = by_id(latencies, lambda latency: latency.median_ns)
        # A call that was stalled, or that lost some of its nested calls, is a poor example.
        is_poor = ~kept.is_whole | (kept.stall_ns > 0)
        rows = np.flatnonzero(is_timed)
        functions = kept.function_id[rows]
        distances_ns = np.abs(net_ns[rows] - medians_ns[functions])
        distances_ns += is_poor[rows] * (medians_ns[functions] // 10 + 1)
        typical = _closest(rows, functions, distances_ns)
        return {
            function_id: Examples(
                tuple(example(row_of[id_]) for id_ in slowest.id[places].tolist()),
                example(typical[function_id]),
            )
            for function_id, places in runs(slowest.function_id)
        }


def _closest(rows: Column, groups: Column, distances: Column) -> dict[int, int]:
    """Of several that are as close, the middle one, which is past any warming up."""
    least = np.full(groups.max(initial=0) + 1, np.iinfo(np.int64).max)
    np.minimum.at(least, groups, distances)
    best = np.flatnonzero(distances == least[groups])
    return {group: int(rows[best[at[len(at) // 2]]]) for group, at in rows_by_key(groups[best])}
