"""The costs of single calls, for the Python API."""

import itertools
from collections.abc import Iterator

import numpy as np

from sgxperf.analysis.calls.table import ROWS_AT_A_TIME
from sgxperf.analysis.costs.result import CallCosts, TimeSplit
from sgxperf.analysis.costs.states import time_by_state
from sgxperf.trace.columns import NONE
from sgxperf.trace.costs import has_costs, read_sizes, read_stretches
from sgxperf.trace.reading import Trace
from sgxperf.trace.selection import SelectedTrace


def costs_of_calls(selected: SelectedTrace) -> Iterator[CallCosts]:
    trace = selected.trace
    is_recorded = has_costs(trace)
    splits = _splits_in_order(trace)
    ahead = next(splits, None)
    for calls in selected.calls(ROWS_AT_A_TIME):
        sizes = read_sizes(trace, calls.id) if is_recorded else np.full(len(calls), NONE)
        rows = np.column_stack([calls.id, calls.function_id, calls.duration_ns, sizes]).tolist()
        for id_, function_id, duration_ns, size_bytes in rows:
            while ahead and ahead[0] < id_:
                ahead = next(splits, None)
            split = ahead[1] if ahead and ahead[0] == id_ and ahead[1].is_measured else None
            function = trace.functions[function_id]
            yield CallCosts(
                id=id_,
                kind=function.kind,
                name=function.label,
                duration_ns=None if duration_ns == NONE else duration_ns,
                marshalled_bytes=None if size_bytes == NONE else size_bytes,
                running_ns=split.running_ns if split else None,
                waiting_ns=split.waiting_ns if split else None,
                blocked_ns=split.blocked_ns if split else None,
                waiting_or_blocked_ns=split.waiting_or_blocked_ns if split else None,
            )


def _splits_in_order(trace: Trace) -> Iterator[tuple[int, TimeSplit]]:
    rows = itertools.chain.from_iterable(
        zip(chunk.call_id.tolist(), time_by_state(chunk).tolist(), strict=True)
        for chunk in read_stretches(trace, by_call=True)
    )
    for call_id, stretches in itertools.groupby(rows, lambda row: row[0]):
        whole = TimeSplit()
        for _, times_ns in stretches:
            whole = TimeSplit.sum_of([whole, TimeSplit(*times_ns)])
        yield call_id, whole
