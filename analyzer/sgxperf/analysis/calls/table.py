"""Calls as a flat table with names in place of ids, for CSV and the Python API."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sgxperf.runtimes.runtime import Kind
from sgxperf.trace.columns import NONE, Calls, by_id
from sgxperf.trace.model import Dispatch
from sgxperf.trace.reading import Trace

_Row = TypeVar("_Row")

# Python objects take some thirty times the memory of columns.
ROWS_AT_A_TIME = 1 << 15

NULLABLE_NUMBERS = ("parent_id", "duration_ns", "status", "aex_count")
_DISPATCH_WORDS = np.array([dispatch.name.lower() for dispatch in Dispatch], object)


class Call(NamedTuple):
    """One ecall or ocall. What was not measured is None."""

    id: int
    kind: Kind
    name: str
    pid: int
    tid: int
    thread_name: str | None
    enclave_id: int
    enclave_file: str
    parent_id: int | None
    depth: int
    offset_ns: int  # from the trace's start to the call's
    duration_ns: int | None
    status: int | None
    aex_count: int | None
    dispatch: str
    site: str | None


class CallTable:
    def __init__(self, trace: Trace, escape: Callable[[str], str] = str) -> None:
        """`escape` is applied once to each text that comes from the user's program."""

        def texts(table: Mapping[int, _Row], text: Callable[[_Row], str | None]) -> NDArray[Any]:
            return by_id(table, lambda row: (own := text(row)) and escape(own), None, object)

        self._start_ns = trace.start_ns
        self._kinds = by_id(trace.functions, lambda function: function.kind, None, object)
        self._names = texts(trace.functions, lambda function: function.label)
        self._pids = by_id(trace.threads, lambda thread: trace.processes[thread.process_id].pid)
        self._tids = by_id(trace.threads, lambda thread: thread.tid)
        self._thread_names = texts(trace.threads, lambda thread: thread.name)
        self._files = texts(trace.enclaves, lambda enclave: trace.images[enclave.image_id].label)
        self._sites = texts(trace.call_sites, lambda site: site.label)

    def columns(self, calls: Calls) -> dict[str, NDArray[Any]]:
        """The fields of Call. Those in NULLABLE_NUMBERS hold NONE for None."""
        named = vars(calls) | {
            "kind": self._kinds[calls.function_id],
            "name": self._names[calls.function_id],
            "pid": self._pids[calls.thread_id],
            "tid": self._tids[calls.thread_id],
            "thread_name": self._thread_names[calls.thread_id],
            "enclave_file": self._files[calls.enclave_id],
            "offset_ns": calls.start_ns - self._start_ns,
            "dispatch": _DISPATCH_WORDS[calls.dispatch],
            "site": self._sites[calls.site_id],
        }
        return {name: named[name] for name in Call._fields}

    def rows(self, calls: Calls) -> Iterator[tuple[Any, ...]]:
        columns = self.columns(calls)
        for name in NULLABLE_NUMBERS:
            is_null = columns[name] == NONE
            columns[name] = columns[name].astype(object)
            columns[name][is_null] = None
        return zip(*(column.tolist() for column in columns.values()), strict=True)
