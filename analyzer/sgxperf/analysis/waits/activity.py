"""When each thread began and stopped making calls, and its long gaps between them."""

from dataclasses import dataclass

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.longest import Longest
from sgxperf.analysis.streaming.periods import ends_of
from sgxperf.analysis.waits.result import Pace
from sgxperf.trace.columns import NONE, Calls, Column, Columns, Mask

# A thread needs about this long to block and run again, so a shorter gap is no wait.
SHORTEST_WAIT_NS = 100_000
_PACED_THREADS = 8  # only those that pause longest are looked at
_FEWEST_PAUSES = 20
_EVEN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Intervals(Columns):
    thread_id: Column
    start_ns: Column
    end_ns: Column


@dataclass(frozen=True)
class Activity:
    """Of all calls, selected or not. An open one ends at FOREVER."""

    spans: Intervals  # one for each thread and enclave
    enclave_ids: Column  # of the spans
    gaps: Intervals  # the longest between a thread's outermost ecalls
    open_ocalls: Calls  # those that never returned

    @property
    def pace(self) -> Pace | None:
        """The even pauses that hold the most time."""
        gaps_ns = self.gaps.end_ns - self.gaps.start_ns
        if not len(gaps_ns):
            return None
        paces = []
        for thread_id in np.argsort(np.bincount(self.gaps.thread_id, gaps_ns))[-_PACED_THREADS:]:
            own_ns = gaps_ns[self.gaps.thread_id == thread_id]
            if len(own_ns) >= _FEWEST_PAUSES:
                usual_ns = int(np.median(own_ns))
                count = int((abs(own_ns - usual_ns) <= _EVEN_SHARE * usual_ns).sum())
                if 4 * count >= 3 * len(own_ns):
                    paces.append(Pace(int(thread_id), usual_ns, count))
        return max(paces, key=lambda pace: pace.pauses * pace.gap_ns, default=None)


class ActivityFinder(Accumulator[Activity]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._spans = Tally(np.minimum, np.maximum)
        self._gaps = Longest(Intervals)
        self._open_ocalls = Longest(Calls)

    def add(self, batch: Batch) -> None:
        calls = batch.calls
        roots = np.flatnonzero(calls.depth == 0)
        keys = (calls.enclave_id * self.scope.thread_slots + calls.thread_id)[roots]
        # A thread's calls are stored in runs, and only the two ends of a run can matter.
        is_edge: Mask = np.diff(keys, prepend=NONE) != 0
        is_edge |= np.roll(is_edge, -1)
        edges = calls.take(roots[is_edge])
        ends = ends_of(edges.start_ns, edges.duration_ns)
        self._spans.add(keys[is_edge], edges.start_ns, ends)

        rows = roots[(calls.gap_ns[roots] >= SHORTEST_WAIT_NS) & batch.is_ecall[roots]]
        starts, gaps_ns = calls.start_ns[rows], calls.gap_ns[rows]
        self._gaps.add(Intervals(calls.thread_id[rows], starts - gaps_ns, starts), gaps_ns)

        if (is_open := (calls.duration_ns == NONE) & ~batch.is_ecall).any():
            self._open_ocalls.add(calls.take(is_open), -calls.start_ns[is_open])

    def result(self) -> Activity:
        keys, _, starts, ends = self._spans.columns()
        enclave_ids, thread_ids = np.divmod(keys, self.scope.thread_slots)
        spans = Intervals(thread_ids, starts, ends)
        return Activity(spans, enclave_ids, self._gaps.rows(), self._open_ocalls.rows())
