"""How many threads wanted an enclave that ran out of thread slots (TCS)."""

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.groups import rows_by_key
from sgxperf.analysis.streaming.periods import FOREVER, ends_of
from sgxperf.analysis.threads.result import SlotPressure
from sgxperf.grouping import grouped
from sgxperf.trace.columns import Calls, Column, Mask
from sgxperf.trace.model import Dispatch

# Concurrency is taken at the start of each ecall; in a larger trace, at this many of them.
_MOMENTS = 1_000_000


class SlotWatcher(Accumulator[dict[int, SlotPressure]]):
    """Refusals are rare, so only a trace that has some is read again."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._refused = Tally(np.add)  # with how many of them are selected

    def add(self, batch: Batch) -> None:
        refused = batch.calls.status == self.trace.runtime.no_free_slot
        self._refused.add(batch.calls.enclave_id[refused], batch.selected[refused].astype(np.int64))

    def result(self) -> dict[int, SlotPressure]:
        refused = {id_: selected for id_, _, selected in self._refused.rows()}
        if not refused:
            return {}
        is_watched = np.zeros_like(self.scope.enclaves)
        is_watched[list(refused)] = True
        moments, users = self._moments_and_users(is_watched)
        steps = {id_: np.zeros(len(times) + 1, np.int64) for id_, times in moments.items()}
        for calls in self.trace.calls():
            calls = calls.take(self._needs_slot(calls, is_watched) & (calls.status <= 0))
            ends = ends_of(calls.start_ns, calls.duration_ns)
            for id_, rows in rows_by_key(calls.enclave_id):
                np.add.at(steps[id_], np.searchsorted(moments[id_], calls.start_ns[rows]), 1)
                np.subtract.at(steps[id_], np.searchsorted(moments[id_], ends[rows]), 1)
        return {
            id_: SlotPressure(
                count,
                self._most_inside(id_, steps[id_]),
                len(users[id_]),
                self._most_alive(users[id_]),
            )
            for id_, count in refused.items()
            if id_ in steps
        }

    def _needs_slot(self, calls: Calls, is_watched: Mask) -> Mask:
        # An ecall made during one of the enclave's own ocalls has a slot already.
        rows = is_watched[calls.enclave_id] & (calls.parent_enclave_id != calls.enclave_id)
        rows &= self.scope.is_ecall[calls.function_id] & (calls.dispatch != Dispatch.SERVED.value)
        return np.asarray(rows & ~self.scope.is_lifecycle[calls.function_id])

    def _most_inside(self, enclave_id: int, steps: Column) -> int:
        """An ecall also lasts while it waits for a slot to be made, or after it gave one back."""
        most = int(steps.cumsum().max())
        return min(
            most, self.trace.images[self.trace.enclaves[enclave_id].image_id].tcs_max or most
        )

    def _most_alive(self, thread_ids: list[int]) -> int:
        threads = [self.trace.threads[id_] for id_ in thread_ids]
        starts_ns = np.sort([thread.start_ns for thread in threads])
        ends_ns = np.sort([thread.end_ns or FOREVER for thread in threads])
        return int((np.arange(len(threads)) + 1 - np.searchsorted(ends_ns, starts_ns)).max())

    def _moments_and_users(
        self, is_watched: Mask
    ) -> tuple[dict[int, Column], dict[int, list[int]]]:
        """By enclave id: when to count its calls, and the threads that made them."""
        stride = self.trace.call_count // _MOMENTS + 1
        users, enclaves, starts = Tally(), [], []
        for calls in self.trace.calls():
            calls = calls.take(self._needs_slot(calls, is_watched))
            users.add(calls.enclave_id * self.scope.thread_slots + calls.thread_id)
            refusals = np.flatnonzero(calls.status == self.trace.runtime.no_free_slot)
            firsts = np.unique(calls.enclave_id, return_index=True)[1]
            rows = np.concatenate([np.arange(0, len(calls), stride), refusals[::stride], firsts])
            enclaves.append(calls.enclave_id[rows])
            starts.append(calls.start_ns[rows])
        enclave_ids, times = np.concatenate(enclaves), np.concatenate(starts)
        moments = {id_: np.unique(times[rows]) for id_, rows in rows_by_key(enclave_ids)}
        return moments, grouped(divmod(key, self.scope.thread_slots) for key in users.counts())
