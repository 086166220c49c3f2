"""How much of each slice of time a thread's calls fill. It stands in for those not kept."""

from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.timeline.sampling import Spans
from sgxperf.trace.columns import Column

_MAX_SLICES = 2048
_MAX_CELLS = 1 << 21
_LEVELS = 2  # calls without a parent, and those directly inside them


@dataclass(frozen=True, eq=False)
class Density:
    """The time that calls take of each slice: one row for the outermost, one for their children."""

    start_ns: int
    slice_ns: int
    busy_ns: Column


class Slices:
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
