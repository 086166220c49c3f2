"""What the counts of failed calls do not tell: where they were made, and which came first."""

from typing import NamedTuple

import numpy as np

from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.analysis.streaming.periods import FOREVER
from sgxperf.trace.columns import NONE, Calls, by_id


class FatalCall(NamedTuple):
    end_ns: int
    start_ns: int
    thread_id: int
    function_id: int
    status: int


class Failures(NamedTuple):
    refusals: dict[int, dict[int | None, int]]
    ended_by_destruction: dict[int, int]
    first_fatal: list[FatalCall]  # of each enclave that crashed


class FailureFinder(Accumulator[Failures]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        statuses = self.trace.runtime.statuses.items()
        self._fatal = [code for code, status in statuses if status.meaning == "fatal"]
        self._lost = [code for code, status in statuses if status.meaning == "lost"]
        self._destroyed_ns = by_id(self.trace.enclaves, lambda e: e.destroy_start_ns or FOREVER)
        self._refusals, self._ended = Tally(), Tally()
        self._first_fatal: dict[int, FatalCall] = {}

    def add(self, batch: Batch) -> None:
        if not batch.failed.any():
            return
        calls = batch.calls.take(batch.failed & batch.selected)
        ends_ns = calls.start_ns + calls.duration_ns
        rows = calls.status == self.trace.runtime.ecall_not_allowed
        ocalls = np.where(
            calls.parent_enclave_id == calls.enclave_id, calls.parent_function_id, NONE
        )
        self._refusals.add((calls.function_id * self.scope.function_slots + ocalls + 1)[rows])
        destroyed_ns = self._destroyed_ns[calls.enclave_id]
        is_ended = (calls.start_ns < destroyed_ns) & (ends_ns >= destroyed_ns)
        is_ended &= np.isin(calls.status, self._lost + self._fatal)
        self._ended.add(calls.function_id[is_ended])
        self._add_fatal(calls.take(np.isin(calls.status, self._fatal) & ~is_ended))

    def _add_fatal(self, calls: Calls) -> None:
        """After a crash every call fails, so the one that returned first is taken for its place."""
        ends_ns = calls.start_ns + calls.duration_ns
        order = np.argsort(ends_ns, kind="stable")
        enclave_ids, firsts = np.unique(calls.enclave_id[order], return_index=True)
        columns = (ends_ns, calls.start_ns, calls.thread_id, calls.function_id, calls.status)
        rows = np.column_stack(columns)[order[firsts]].tolist()
        for enclave_id, row in zip(enclave_ids.tolist(), rows, strict=True):
            call = FatalCall(*row)
            self._first_fatal[enclave_id] = min(call, self._first_fatal.get(enclave_id, call))

    def result(self) -> Failures:
        refusals: dict[int, dict[int | None, int]] = {}
        for key, count in self._refusals.rows():
            ecall_id, ocall_slot = divmod(key, self.scope.function_slots)
            refusals.setdefault(ecall_id, {})[ocall_slot - 1 if ocall_slot else None] = count
        return Failures(refusals, self._ended.counts(), sorted(self._first_fatal.values()))
