"""What a trace of part of a run holds besides its figures: its trigger, and calls outside it."""

import numpy as np

from sgxperf.analysis.run.result import CallsOutside, NestedCalls, Trigger
from sgxperf.analysis.streaming import Accumulator, Batch, Results, Tally
from sgxperf.trace.columns import NONE, Calls


class OutsideCounter(Accumulator[tuple[CallsOutside, ...]]):
    """The calls that would be selected, were they not before the window or after the stop."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._by_function = Tally(np.add, np.minimum)

    def add(self, batch: Batch) -> None:
        scope, calls = self.scope, batch.calls
        if not scope.selection.is_cut:
            return
        rows = scope.selection.is_outside_period(calls) & scope.functions[calls.function_id]
        rows &= scope.threads[calls.thread_id] & scope.enclaves[calls.enclave_id]
        failed = batch.failed[rows].astype(np.int64)
        self._by_function.add(calls.function_id[rows], failed, calls.start_ns[rows])

    def result(self) -> tuple[CallsOutside, ...]:
        found = (
            CallsOutside(self.trace.functions[id_].label, count, failed, ns - self.trace.start_ns)
            for id_, count, failed, ns in self._by_function.rows()
        )
        return tuple(sorted(found, key=lambda calls: (-calls.failed, -calls.count)))


class TriggerFinder(Accumulator[Trigger | None]):
    """It finds the call whatever is selected."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._call_id = self.trace.period and self.trace.period.snapshot_call_id
        self._call: Calls | None = None
        self._children = Tally(np.add)

    def add(self, batch: Batch) -> None:
        if not self._call_id:
            return
        calls = batch.calls
        if (rows := calls.id == self._call_id).any():
            self._call = calls.take(rows)
        rows = (calls.parent_id == self._call_id) & (calls.duration_ns != NONE)
        self._children.add(calls.function_id[rows], calls.duration_ns[rows])

    def result(self) -> Trigger | None:
        trace, call = self.trace, self._call
        if call is None or call.duration_ns[0] == NONE:
            return None
        thread_id, start_ns, status = (
            int(c[0]) for c in (call.thread_id, call.start_ns, call.status)
        )
        nested = (
            NestedCalls(trace.functions[id_].label, count, total_ns)
            for id_, count, total_ns in self._children.rows()
        )
        return Trigger(
            call_id=int(call.id[0]),
            name=trace.functions[int(call.function_id[0])].label,
            tid=trace.threads[thread_id].tid,
            start_ns=start_ns - trace.start_ns,
            duration_ns=int(call.duration_ns[0]),
            failure=trace.runtime.status(status) if status > 0 else None,
            nested=tuple(sorted(nested, key=lambda calls: -calls.total_ns)),
            has_all_nested=start_ns >= trace.thread_windows.get(thread_id, 0),
            is_in_period=not self.scope.selection.is_outside_period(call)[0],
        )
