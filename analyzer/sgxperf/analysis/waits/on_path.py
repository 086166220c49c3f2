"""A second look at the calls, which splits the critical path as the threads' time is split."""

from collections.abc import Collection

import numpy as np

from sgxperf.analysis.streaming import Batch, Results, Tally
from sgxperf.analysis.streaming.thread_periods import ThreadPeriods
from sgxperf.analysis.threads.topic import ThreadTopic
from sgxperf.trace.columns import Calls, Column, Mask, mask_by_id


class PathSplitter(ThreadTopic):
    """Its arrays are by function id."""

    def __init__(
        self,
        results: Results,
        observed: ThreadPeriods,
        selected: ThreadPeriods,
        rival_ids: Collection[int],
    ) -> None:
        super().__init__(results)
        self._observed, self._selected = observed, selected
        self._is_rival = mask_by_id(self.trace.threads, lambda thread: thread.id in rival_ids)
        self.own_ns, self.all_own_ns, self.calls = np.zeros(
            (3, self.scope.function_slots), np.int64
        )
        self.rivals_calls = Tally()  # by thread id * function_slots + function id

    def add(self, batch: Batch) -> None:
        super().add(batch)
        calls, slots = batch.calls, self.scope.function_slots
        rows = batch.selected & self._is_rival[calls.thread_id]
        self.rivals_calls.add((calls.thread_id * slots + calls.function_id)[rows])
        self.calls += np.bincount(
            calls.function_id[batch.selected & self._on_path], minlength=slots
        )

    def _counted(self, calls: Calls, rows: Mask) -> Mask:
        self._on_path = self._observed.holds(calls.thread_id, calls.start_ns)
        return rows & self._on_path

    def _observed_ns(self, thread_ids: Column, starts: Column, ends: Column) -> Column:
        return self._observed.overlap_ns(thread_ids, starts, ends)

    def _selected_ns(self, thread_ids: Column, starts: Column, ends: Column) -> Column:
        return self._selected.overlap_ns(thread_ids, starts, ends)

    def _move(self, calls: Calls, ends: Column) -> Column:
        on_path_ns = super()._move(calls, ends)
        whole_ns = self.scope.observed.overlap_ns(calls.start_ns, ends)
        for totals_ns, times_ns in ((self.own_ns, on_path_ns), (self.all_own_ns, whole_ns)):
            np.add.at(totals_ns, calls.function_id, times_ns)
            np.subtract.at(totals_ns, calls.parent_function_id, times_ns)
        return on_path_ns
