"""Finds the calls that each thread was in at the end."""

from typing import NamedTuple

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.grouping import grouped
from sgxperf.trace.columns import NONE, Calls


class OpenCall(NamedTuple):
    id: int
    enclave_id: int
    function_id: int
    start_ns: int


class OpenCalls(NamedTuple):
    calls: list[OpenCall]  # the outermost first
    last_event_ns: int  # the start or return of any call of the thread


class OpenCallFinder(Accumulator[dict[int, OpenCalls]]):
    """By thread id, whatever is selected.

    A call that longjmp has left has no duration either. It is told apart by a later call of its
    thread that lies no deeper.
    """

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._unfinished: list[Calls] = []
        self._is_watched = np.zeros(self.scope.thread_slots, bool)
        self._last = Tally(np.maximum, np.maximum)  # call and event, by thread and depth

    def add(self, batch: Batch) -> None:
        calls = batch.calls
        if (rows := calls.duration_ns == NONE).any():
            self._unfinished.append(calls.take(rows))
            self._is_watched[calls.thread_id[rows]] = True
        if not self._unfinished or not (rows := self._is_watched[calls.thread_id]).any():
            return
        threads, depths = calls.thread_id[rows], calls.depth[rows]
        events_ns = calls.start_ns[rows] + np.maximum(calls.duration_ns[rows], 0)
        self._last.add(depths * self.scope.thread_slots + threads, calls.id[rows], events_ns)

    def result(self) -> dict[int, OpenCalls]:
        calls = Calls.joined(self._unfinished)
        calls = calls.take(np.isin(calls.id, self._last.columns()[2]))
        columns = (calls.id, calls.enclave_id, calls.function_id, calls.start_ns)
        unfinished = {row[0]: OpenCall(*row) for row in np.column_stack(columns).tolist()}
        slots, found = self.scope.thread_slots, {}
        for thread_id, levels in grouped((r[0] % slots, r[2:]) for r in self._last.rows()).items():
            chain: list[OpenCall] = []
            for call_id, _ in levels:
                if call_id not in unfinished or (chain and call_id < chain[-1].id):
                    break
                chain.append(unfinished[call_id])
            if chain and self.trace.threads[thread_id].end_ns is None:
                found[thread_id] = OpenCalls(chain, max(event_ns for _, event_ns in levels))
        return found
