"""What each thread did when, gathered in bounded memory.

A thread's first calls are kept exactly, which for most programs is all of them. The rest are
summarised: how much of each slice of time they fill, and which of them were the longest.
"""

from dataclasses import dataclass, replace

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results
from sgxperf.analysis.streaming.sampling import Highest, Spans, fair_quota
from sgxperf.trace.columns import NONE, Column

MAX_LANES = 100
EXACT_CALLS = 50_000
_LONGEST_PER_THREAD = 300
_LONGEST_IN_ALL = 5_000
_MAX_SLICES = 2048
_MAX_CELLS = 1 << 21
_LEVELS = 2  # calls without a parent, and those directly inside them


@dataclass(frozen=True, eq=False)
class Density:
    """The time that calls take of each slice: one row for the outermost, one for their children."""

    start_ns: int
    slice_ns: int
    busy_ns: Column


@dataclass(frozen=True, eq=False)
class Lane:
    thread_id: int
    call_count: int
    exact: Spans  # the first calls, in order
    longest: Spans  # the longest first
    density: Density | None  # of all calls; None where `exact` has them all


@dataclass(frozen=True)
class Timeline:
    lanes: tuple[Lane, ...]  # the thread that spent longest in calls first
    thread_count: int  # the threads that made calls, with a lane or without


class TimelineAccumulator(Accumulator[Timeline]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        slots = max(self.trace.threads, default=0) + 1
        self._counts = np.zeros(slots, np.int64)
        # Which threads get a lane is known only at the end, so more is held than will be shown.
        spare = 1 if slots <= MAX_LANES else 4
        self._first = Highest(slots, EXACT_CALLS, spare * EXACT_CALLS)
        self._longest = Highest(slots, _LONGEST_PER_THREAD, 10 * _LONGEST_IN_ALL)
        self._slices = _Slices(slots)

    def add(self, batch: Batch) -> None:
        calls = batch.selected_calls
        for spans in Spans.batches(calls, self.trace.start_ns):
            threads, durations = spans.thread_id, spans.duration_ns
            np.add.at(self._counts, threads, 1)
            self._first.add(spans, threads, -spans.id)
            never_returned = np.iinfo(np.int64).max
            self._longest.add(
                spans, threads, np.where(durations == NONE, never_returned, durations)
            )
            self._slices.add(self._covered(spans))

    def _covered(self, spans: Spans) -> Spans:
        """One call that began hours before a window must not coarsen every slice."""
        selection, origin_ns = self.scope.selection, self.trace.start_ns
        if not selection.is_cut:
            return spans
        starts_ns, durations_ns = selection.clip(spans.start_ns + origin_ns, spans.duration_ns)
        return replace(spans, start_ns=starts_ns - origin_ns, duration_ns=durations_ns)

    def result(self) -> Timeline:
        active = np.flatnonzero(self._counts)
        busy_ns = self._slices.busy_ns()
        order = np.argsort(-busy_ns.sum(axis=2).max(axis=1)[active], kind="stable")
        shown = active[order[:MAX_LANES]]
        quota = fair_quota(self._counts[shown], EXACT_CALLS)
        first, longest = self._first.result(), self._longest.result()
        lanes = []
        for thread_id in shown.tolist():
            count = int(self._counts[thread_id])
            exact = first[thread_id].take(slice(quota))
            density = None
            if len(exact) < count:
                slices = self._slices
                density = Density(slices.start_ns, 1 << slices.shift, busy_ns[thread_id].copy())
            notable = longest[thread_id].take(slice(_LONGEST_IN_ALL // len(shown)))
            lanes.append(Lane(thread_id, count, exact, notable, density))
        return Timeline(tuple(lanes), len(active))


class _Slices:
    """Busy time by thread, level and slice. Slices double in length whenever they run out."""

    def __init__(self, thread_slots: int) -> None:
        self._size = max(8, min(_MAX_SLICES, _MAX_CELLS // (_LEVELS * thread_slots)))
        self.shift = 0
        self._first = self._last = 0  # slices, counted from the start of the trace
        self._is_empty = True
        shape = (thread_slots, _LEVELS, self._size)
        self._partial_ns = np.zeros(shape, np.int64)
        # +1 where a call begins to cover whole slices, and -1 where it stops.
        self._coverage_steps = np.zeros(shape, np.int64)

    @property
    def start_ns(self) -> int:
        return self._first << self.shift

    def busy_ns(self) -> Column:
        used = slice(self._last - self._first + 1)
        covered = np.cumsum(self._coverage_steps[..., used], axis=2)
        return self._partial_ns[..., used] + (covered << self.shift)

    def add(self, spans: Spans) -> None:
        starts = spans.start_ns
        durations = np.maximum(spans.duration_ns, 0)
        levels = spans.depth
        if levels.max() >= _LEVELS:
            durations = np.where(levels < _LEVELS, durations, 0)
            levels = np.minimum(levels, _LEVELS - 1)
        ends = starts + durations
        self._cover(int(starts.min()), int(ends.max()))

        shift = self.shift
        first, last = starts >> shift, ends >> shift
        rows = (spans.thread_id * _LEVELS + levels) * self._size - self._first
        partial, steps = self._partial_ns.reshape(-1), self._coverage_steps.reshape(-1)
        np.add.at(partial, rows + first, durations)
        # The few calls that cross into another slice are then spread out.
        crossing = np.flatnonzero(first != last)
        rows, first, last = rows[crossing], first[crossing], last[crossing]
        np.add.at(partial, rows + first, ((first + 1) << shift) - ends[crossing])
        np.add.at(partial, rows + last, ends[crossing] - (last << shift))
        np.add.at(steps, rows + first + 1, 1)
        np.add.at(steps, rows + last, -1)

    def _cover(self, start_ns: int, end_ns: int) -> None:
        first, last = start_ns >> self.shift, end_ns >> self.shift
        if self._is_empty:
            self._first, self._last, self._is_empty = first, first, False
        first, last = min(first, self._first), max(last, self._last)
        doublings = 0
        while (last >> doublings) - (first >> doublings) >= self._size:
            doublings += 1
        first, last = first >> doublings, last >> doublings
        if doublings or first != self._first:
            busy_ns = self.busy_ns()
            targets = (np.arange(self._first, self._last + 1) >> doublings) - first
            merged, starts = np.unique(targets, return_index=True)
            self._partial_ns.fill(0)
            self._coverage_steps.fill(0)
            self._partial_ns[..., merged] = np.add.reduceat(busy_ns, starts, axis=2)
        self._first, self._last, self.shift = first, last, self.shift + doublings
