"""The selection and the functions' roles, as arrays to index with a chunk's columns."""

import re
from collections.abc import Iterator, Mapping

from sgxperf.analysis.periods import FOREVER, Periods
from sgxperf.analysis.result import Role
from sgxperf.analysis.roles import role_of
from sgxperf.trace.columns import Mask, by_id
from sgxperf.trace.reading import Trace
from sgxperf.trace.selection import SelectedTrace

# The switchless workers of these SDKs are part of the runtime, and look like any other thread.
_WITH_HIDDEN_WORKERS = re.compile(r"2\.[2-7]\.")


class Scope:
    def __init__(self, selection: SelectedTrace, declared_switchless_ids: frozenset[int]) -> None:
        trace, self.selection = selection.trace, selection
        self.roles: dict[int, Role] = {
            function.id: role_of(function.kind, function.label)
            for function in trace.functions.values()
        }
        self.is_ecall: Mask = by_id(trace.functions, lambda f: f.kind == "ecall", False, bool)
        self.is_runtime: Mask = by_id(self.roles, lambda role: role == "runtime", False, bool)
        self.is_declared_switchless = _chosen(trace.functions, declared_switchless_ids)
        self.may_be_hidden_worker: Mask = by_id(
            trace.threads,
            lambda t: _hides_workers(trace.processes[t.process_id].runtime_version),
            False,
            bool,
        )
        self.functions = _chosen(trace.functions, selection.function_ids) & ~self.is_runtime
        self.threads = _chosen(trace.threads, selection.thread_ids)
        self.enclaves = _chosen(trace.enclaves, selection.enclave_ids)
        self.function_slots, self.thread_slots = len(self.functions), len(self.threads)
        self.chosen = Periods.of((start, min(end, FOREVER)) for start, end in selection.windows)
        self.attached = self.chosen.without(_recorder_start(trace))
        self.window = self.attached.without(_recorder_stalls(trace))
        pauses = Periods.of(_pauses(trace))
        self.recorded, self.observed = self.attached.without(pauses), self.window.without(pauses)


def _hides_workers(runtime_version: str | None) -> bool:
    return bool(_WITH_HIDDEN_WORKERS.match(runtime_version or ""))


def _chosen(table: Mapping[int, object], ids: frozenset[int]) -> Mask:
    return by_id({id_: id_ in ids for id_ in table}, bool, False, bool)


def _recorder_start(trace: Trace) -> Periods:
    """When the program only waited for the recorder: none of its other processes was running."""
    waits, runs = [], []
    for process in trace.processes.values():
        start_ns = process.start_ns
        if process.attach_start_ns is not None and process.attach_duration_ns is not None:
            start_ns = min(process.attach_start_ns + process.attach_duration_ns, FOREVER)
            waits.append((process.attach_start_ns, start_ns))
        runs.append((start_ns, process.end_ns or FOREVER))
    return Periods.of(waits).without(Periods.of(runs))


def _recorder_stalls(trace: Trace) -> Periods:
    """When the program's only thread waited for the logger. With more, the others went on."""
    starts, ends = [], []
    for thread in trace.threads.values():
        process = trace.processes[thread.process_id]
        starts.append(process.start_ns if thread.tid == process.pid else thread.start_ns)
        ends.append(thread.end_ns or process.end_ns or FOREVER)
    # Two are alive wherever the (n + 1)th start comes before the nth end.
    with_others = Periods.of(zip(sorted(starts)[1:], sorted(ends), strict=False))
    stalls = ((s.start_ns, min(s.start_ns + s.duration_ns, FOREVER)) for s in trace.stalls)
    return Periods.of(stalls).without(with_others)


def _pauses(trace: Trace) -> Iterator[tuple[int, int]]:
    since_ns = None
    for mark in trace.marks:
        if mark.kind == "pause" and since_ns is None:
            since_ns = mark.time_ns
        elif mark.kind == "resume" and since_ns is not None:
            yield since_ns, mark.time_ns
            since_ns = None
    if since_ns is not None:
        yield since_ns, FOREVER
