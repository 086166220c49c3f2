"""How many threads wanted an enclave that ran out of thread slots (TCS)."""

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.periods import FOREVER
from sgxperf.analysis.streaming.tally import runs
from sgxperf.analysis.threads.result import SlotPressure
from sgxperf.trace.columns import NONE, Calls, Column, Mask
from sgxperf.trace.model import Dispatch

# Concurrency is taken at the start of each ecall; in a larger trace, at this many of them.
_MOMENTS = 1_000_000


class SlotWatcher(Accumulator[dict[int, SlotPressure]]):
    """Refusals are rare, so only a trace that has some is read again."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._refused = Tally()

    def add(self, batch: Batch) -> None:
        refused = batch.selected & (batch.calls.status == self.trace.runtime.no_free_slot)
        self._refused.add(batch.calls.enclave_id[refused])

    def result(self) -> dict[int, SlotPressure]:
        refused = self._refused.counts()
        if not refused:
            return {}
        is_watched = np.zeros_like(self.scope.enclaves)
        is_watched[list(refused)] = True
        moments, thread_counts = self._moments_and_thread_counts(is_watched)
        steps = {id_: np.zeros(len(times) + 1, np.int64) for id_, times in moments.items()}
        for calls in self.trace.calls():
            calls = calls.take(self._needs_slot(calls, is_watched) & (calls.status <= 0))
            ends = np.where(calls.duration_ns == NONE, FOREVER, calls.start_ns + calls.duration_ns)
            order = np.argsort(calls.enclave_id, kind="stable")
            for id_, run in runs(calls.enclave_id[order]):
                rows = order[run]
                np.add.at(steps[id_], np.searchsorted(moments[id_], calls.start_ns[rows]), 1)
                np.subtract.at(steps[id_], np.searchsorted(moments[id_], ends[rows]), 1)
        return {
            id_: SlotPressure(count, int(steps[id_].cumsum().max()), int(thread_counts[id_]))
            for id_, count in refused.items()
            if id_ in steps
        }

    def _needs_slot(self, calls: Calls, is_watched: Mask) -> Mask:
        # An ecall made during one of the enclave's own ocalls has a slot already.
        rows = is_watched[calls.enclave_id] & (calls.parent_enclave_id != calls.enclave_id)
        rows &= self.scope.is_ecall[calls.function_id] & (calls.dispatch != Dispatch.SERVED.value)
        return np.asarray(rows)

    def _moments_and_thread_counts(self, is_watched: Mask) -> tuple[dict[int, Column], Column]:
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
        enclave_ids = np.concatenate(enclaves)
        order = np.argsort(enclave_ids, kind="stable")
        times = np.concatenate(starts)[order]
        moments = {id_: np.unique(times[rows]) for id_, rows in runs(enclave_ids[order])}
        return moments, np.bincount(users.columns()[0] // self.scope.thread_slots)
