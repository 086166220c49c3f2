"""A set of moments for each thread."""

import numpy as np

from sgxperf.analysis.streaming.periods import Periods
from sgxperf.trace.columns import NONE, Column, Mask


class ThreadPeriods:
    def __init__(self, thread_ids: Column, starts: Column, ends: Column) -> None:
        """One thread's intervals must not overlap. They may come in any order."""
        order = np.lexsort((starts, thread_ids))
        # The first row stands before every thread's, so that each search finds one.
        self._thread_ids, self._starts, self._ends = (
            np.concatenate([[NONE - 1], column[order]]) for column in (thread_ids, starts, ends)
        )
        # A thread and a moment do not fit in one key, but a thread and the moment's rank do.
        self._all_starts = np.sort(starts)
        self._keys = self._key(self._thread_ids, self._starts)
        self._time_before = np.cumsum(self._ends - self._starts) - (self._ends - self._starts)

    @classmethod
    def in_turns(cls, thread_ids: Column, edges: Column, within: Periods) -> "ThreadPeriods":
        """Each thread has the time from its edge to the next, as far as that lies `within`."""
        cuts = np.concatenate([edges, within.starts, within.ends])
        cuts = np.unique(np.clip(cuts, edges[0], edges[-1]))
        kept = within.overlap_ns(cuts[:-1], cuts[1:]) > 0
        starts, ends = cuts[:-1][kept], cuts[1:][kept]
        return cls(thread_ids[np.searchsorted(edges, starts, "right") - 1], starts, ends)

    def overlap_ns(self, thread_ids: Column, starts: Column, ends: Column) -> Column:
        """How much of each interval lies in its thread's set."""
        return self._time_until(thread_ids, ends) - self._time_until(thread_ids, starts)

    def holds(self, thread_ids: Column, moments: Column) -> Mask:
        rows = self._last_to_begin(thread_ids, moments)
        return np.asarray((self._thread_ids[rows] == thread_ids) & (moments < self._ends[rows]))

    def _key(self, thread_ids: Column, moments: Column) -> Column:
        ranks = np.searchsorted(self._all_starts, moments, "right")
        return np.asarray(thread_ids * (len(self._all_starts) + 1) + ranks)

    def _last_to_begin(self, thread_ids: Column, moments: Column) -> Column:
        return np.asarray(np.searchsorted(self._keys, self._key(thread_ids, moments), "right") - 1)

    def _time_until(self, thread_ids: Column, moments: Column) -> Column:
        """With all the time of the threads that have lower ids, which cancels in a difference."""
        rows = self._last_to_begin(thread_ids, moments)
        starts, ends = self._starts[rows], self._ends[rows]
        until = np.where(self._thread_ids[rows] == thread_ids, np.minimum(moments, ends), ends)
        return np.asarray(self._time_before[rows] + until - starts)
