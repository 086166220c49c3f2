"""A set of moments, as disjoint intervals."""

from collections.abc import Iterable

import numpy as np

from sgxperf.trace.columns import NONE, Column

FOREVER = 1 << 62


def ends_of(starts_ns: Column, durations_ns: Column) -> Column:
    """A call that never returned ends at FOREVER."""
    return np.where(durations_ns == NONE, FOREVER, starts_ns + durations_ns)


class Periods:
    def __init__(self, starts: Column, ends: Column) -> None:
        """The union of the intervals, which may overlap and come in any order."""
        real = ends > starts
        order = np.argsort(starts[real], kind="stable")
        starts, ends = starts[real][order], np.maximum.accumulate(ends[real][order])
        is_first = np.ones(len(starts), bool)
        is_first[1:] = starts[1:] > ends[:-1]
        self.starts, self.ends = starts[is_first], ends[np.roll(is_first, -1)]
        self._time_before = np.concatenate([[0], np.cumsum(self.ends - self.starts)])

    @classmethod
    def of(cls, intervals: Iterable[tuple[int, int]]) -> "Periods":
        starts, ends = np.array(list(intervals), np.int64).reshape(-1, 2).T
        return cls(starts, ends)

    @property
    def total_ns(self) -> int:
        return int(self._time_before[-1])

    def overlap_ns(self, starts: Column, ends: Column) -> Column:
        """How much of each interval lies in the set."""
        return self._time_until(ends) - self._time_until(starts)

    def overlap_with(self, start_ns: int, end_ns: int) -> int:
        return int(self.overlap_ns(np.array([start_ns]), np.array([end_ns]))[0])

    def hull(self, start_ns: int, end_ns: int) -> tuple[int, int]:
        """The first and last moment of the set within the interval."""
        if not len(self.starts):
            return start_ns, start_ns
        first_ns, last_ns = np.clip([self.starts[0], self.ends[-1]], start_ns, end_ns).tolist()
        return first_ns, last_ns

    def without(self, other: "Periods") -> "Periods":
        left_out = Periods(
            np.concatenate([[-1], self.ends, other.starts]),
            np.concatenate([self.starts, [FOREVER + 1], other.ends]),
        )
        return Periods(left_out.ends[:-1], left_out.starts[1:])

    def _time_until(self, moments: Column) -> Column:
        if not (len(self.starts) and len(moments)):
            return np.zeros_like(moments)
        # The calls of a batch are close in time, so they often all lie in one period.
        first, last = self._periods_at(np.array([moments.min(), moments.max()]))
        period = first if first == last else self._periods_at(moments)
        starts = self.starts[period]
        return np.asarray(
            np.clip(moments, starts, self.ends[period]) + (self._time_before[period] - starts)
        )

    def _periods_at(self, moments: Column) -> Column:
        """The last that begins by each moment, or else the first."""
        return np.maximum(np.searchsorted(self.starts, moments, "right") - 1, 0)
